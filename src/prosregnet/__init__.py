"""Prostate image registration: histology to MRI, MR to ultrasound, and slide to slide."""

from importlib import import_module
from typing import TYPE_CHECKING

from prosregnet.errors import InputError
from prosregnet.version import __version__

if TYPE_CHECKING:
    from prosregnet.api.histology import register
    from prosregnet.api.restain import register_restain
    from prosregnet.api.results import load_result
    from prosregnet.api.trus import register_trus

__all__ = ["InputError", "__version__", "load_result", "register", "register_restain", "register_trus"]

# Slicer imports this package at start-up, before its dependencies are installed.
_API_MODULES = {
    "register": "histology",
    "register_trus": "trus",
    "register_restain": "restain",
    "load_result": "results",
}


def __getattr__(name: str) -> object:
    if name not in _API_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"prosregnet.api.{_API_MODULES[name]}"), name)
