import pytest
import torch

from prosregnet.networks import devices
from prosregnet.networks.devices import choose_device


def test_apples_mps_is_used_only_on_request(monkeypatch):
    monkeypatch.setattr(devices, "_has_nvidia_driver", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)

    assert (choose_device("auto"), choose_device("mps")) == ("cpu", "mps")


@pytest.mark.parametrize(("has_driver", "chosen"), [(True, "cuda"), (False, "cpu")])
def test_auto_asks_torch_only_where_there_is_a_driver(has_driver, chosen, monkeypatch):
    monkeypatch.setattr(devices, "_has_nvidia_driver", lambda: has_driver)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)

    assert choose_device("auto") == chosen
