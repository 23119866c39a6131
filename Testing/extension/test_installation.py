"""The offer to install what Slicer lacks. Nothing is downloaded: pip and the PyTorch extension are stand-ins."""

import sys
from subprocess import CalledProcessError
from types import SimpleNamespace

import pytest
import slicer

from support import slicer_app
from support.rig import load_module_file, wait_until


@pytest.fixture
def missing(monkeypatch):
    names = {"shapely"}
    monkeypatch.setattr(slicer.packaging, "pip_check", lambda needs: not needs[0].startswith(tuple(names)))
    monkeypatch.setattr(slicer.packaging, "pip_ensure", lambda needs, **_: names.discard("shapely"), raising=False)
    return names


@pytest.fixture
def widget(missing):
    parent = slicer_app.qt.QWidget()
    parent.setLayout(slicer_app.qt.QVBoxLayout())
    opened = load_module_file("RestainRegistration").RestainRegistrationWidget(parent)
    opened.setup()
    yield opened
    opened.exit()
    opened.cleanup()


def install(widget):
    widget.install_button.click()
    wait_until(lambda: True)


def test_the_panel_opens_once_the_missing_packages_are_installed(widget):
    assert widget.panel is None and widget.offer.text.split("\n\n")[-1].startswith("shapely>=")

    install(widget)

    assert widget.panel.entered


def test_a_failed_installation_is_a_message_and_can_be_tried_again(widget, monkeypatch):
    def fail(needs, **_):
        raise CalledProcessError(1, "pip")

    monkeypatch.setattr(slicer.packaging, "pip_ensure", fail)

    install(widget)

    assert widget.panel is None and "internet connection" in widget.offer.text


def test_torch_comes_through_the_pytorch_extension_and_asks_for_a_restart(widget, missing, monkeypatch):
    missing.add("torch")
    install(widget)
    assert "PyTorch extension is missing" in widget.offer.text

    logic = SimpleNamespace(installTorch=lambda **_: missing.discard("torch"))
    monkeypatch.setitem(sys.modules, "PyTorchUtils", SimpleNamespace(PyTorchUtilsLogic=lambda: logic))
    slicer_app.answers.append(False)
    install(widget)

    assert not missing and "Restart Slicer" in widget.offer.text
