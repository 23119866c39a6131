import torch

from prosregnet.networks.devices import choose_device


def test_apples_mps_is_used_only_on_request(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)

    assert (choose_device("auto").type, choose_device("mps").type) == ("cpu", "mps")
