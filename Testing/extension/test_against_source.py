"""The stand-ins, forms and calls, against the source of Slicer and CTK. `support/pythonqt.py` checks those to Qt."""

import ast
from xml.etree import ElementTree

import pytest
import slicer
from PySide6 import QtCore

from support import slicer_app, slicer_layout, sources
from support.slicer_app import ROOT
from support.slicer_widgets import STAND_INS

pytestmark = pytest.mark.skipif(sources.FOLDER is None, reason="Set PROSREGNET_SOURCES: see docs/slicer.md.")

LIKENESSES = STAND_INS | {
    "qSlicerApplication": slicer.app,
    "qSlicerLayoutManager": slicer_layout.LayoutManager,
    "qMRMLSliceWidget": slicer_layout.ViewWidget,
    "qMRMLSliceView": slicer_layout.SliceView,
    "qMRMLSegmentEditorWidget": slicer_app.SegmentEditor,
}
FROM_QT = {"staticMetaObject", "paintEvent", "processEvents", "aboutToQuit"}


def kind_of(member):
    if isinstance(member, QtCore.Signal):
        return "signal"
    return "method" if callable(member) and not isinstance(member, QtCore.Property) else "property"


@pytest.mark.parametrize("name", LIKENESSES)
def test_a_stand_in_offers_only_what_the_real_class_does(name):
    # Qt's style has no underscores, so names with one are the tests' own.
    offered = {
        key: kind_of(each) for key, each in vars(LIKENESSES[name]).items() if "_" not in key and key not in FROM_QT
    }

    assert offered.items() <= sources.members_of(name).items()


@pytest.mark.parametrize("form", sorted(ROOT.glob("*/Resources/UI/*.ui")), ids=lambda path: path.stem)
def test_a_form_sets_only_properties_that_the_real_widgets_have(form):
    wanted = {
        (widget.get("class"), setting.get("name"))
        for widget in ElementTree.parse(form).iter("widget")
        for setting in widget.findall("property")
        if widget.get("class") in STAND_INS
    }

    assert {sources.members_of(class_name).get(name) for class_name, name in wanted} == {"property"}


@pytest.mark.parametrize("module", ["util", "packaging"])
def test_calls_to_slicers_python_fit_its_functions(module):
    theirs = ast.parse((sources.FOLDER / "Slicer/Base/Python/slicer" / f"{module}.py").read_text(encoding="utf-8"))
    defined = {node.name: node for node in theirs.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    calls = [
        node
        for path in (ROOT / "src").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[0] == f"slicer.{module}"
    ]

    assert calls
    for call in calls:
        if isinstance(function := defined[call.func.attr], ast.FunctionDef):
            names, keywords = [each.arg for each in function.args.args], {each.arg for each in call.keywords}
            required = names[: len(names) - len(function.args.defaults)]
            assert len(call.args) <= len(names) and set(required[len(call.args) :]) <= keywords, ast.unparse(call)
            assert function.args.kwarg or keywords <= set(names[len(call.args) :]), ast.unparse(call)


def test_a_qt_method_that_pythonqt_lacks_is_refused():
    with pytest.raises(AttributeError, match="does not wrap"):
        slicer_app.qt.QPixmap().deviceIndependentSize()
