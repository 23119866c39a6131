"""Prostate image registration: histology to MRI, MR to ultrasound, and slide to slide."""

from importlib import import_module
from typing import TYPE_CHECKING

from prosregnet.errors import InputError as InputError
from prosregnet.version import __version__ as __version__

if TYPE_CHECKING:
    from prosregnet.api.cases import confirm as confirm
    from prosregnet.api.cases import new_case as new_case
    from prosregnet.api.cohort.running import register_cohort as register_cohort
    from prosregnet.api.demo import run_demo as run_demo
    from prosregnet.api.exports.exporting import export_result as export_result
    from prosregnet.api.histology import register as register
    from prosregnet.api.importing import import_radpathfusion as import_radpathfusion
    from prosregnet.api.points import map_points as map_points
    from prosregnet.api.report import write_report as write_report
    from prosregnet.api.report import write_reports as write_reports
    from prosregnet.api.restain import register_restain as register_restain
    from prosregnet.api.restain_panel import register_panel as register_panel
    from prosregnet.api.results import load_result as load_result
    from prosregnet.api.segmenting import segment as segment
    from prosregnet.api.study import lesion_table as lesion_table
    from prosregnet.api.study import run_study as run_study
    from prosregnet.api.training import train_network as train_network
    from prosregnet.api.trus import register_trus as register_trus
    from prosregnet.api.trus import score_trus as score_trus

# Slicer imports this package at start-up, before its dependencies are installed, so each is loaded at first use.
_API_MODULES = {
    "confirm": "cases",
    "export_result": "exports.exporting",
    "import_radpathfusion": "importing",
    "lesion_table": "study",
    "load_result": "results",
    "map_points": "points",
    "new_case": "cases",
    "register": "histology",
    "register_cohort": "cohort.running",
    "register_panel": "restain_panel",
    "register_restain": "restain",
    "register_trus": "trus",
    "run_demo": "demo",
    "run_study": "study",
    "score_trus": "trus",
    "segment": "segmenting",
    "train_network": "training",
    "write_report": "report",
    "write_reports": "report",
}

__all__ = ["InputError", "__version__", *_API_MODULES]


def __getattr__(name: str) -> object:
    if name not in _API_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"prosregnet.api.{_API_MODULES[name]}"), name)
