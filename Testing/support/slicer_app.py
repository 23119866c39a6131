"""Turns this process into a likeness of the desktop application, on import: `qt`, `slicer.app` and a real scene."""

import atexit
import logging
import os
import sys
import tempfile
import unittest
from importlib import metadata
from pathlib import Path
from types import ModuleType, SimpleNamespace

import slicer
import vtk
from packaging.requirements import Requirement
from trame_slicer.core import SlicerApp

from support import pythonqt
from support.slicer_layout import LayoutManager
from support.slicer_widgets import FormLoader, QtCore, QtWidgets

ROOT = Path(__file__).parents[2]

# Like PythonSlicer, it passes on its child's streams and exit code, but no signals.
_LAUNCHER = """#!{python} -S
import subprocess, sys
sys.exit(1 if subprocess.call(["{python}", *sys.argv[1:]]) else 0)
"""

answers = []
"""What the user will reply to the next dialogs."""

widgets = {}
"""Each module's widget, by name, once it has been opened."""


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent, self.moduleName = parent, type(self).__name__


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.moduleName = type(self).__name__.removesuffix("Widget")
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        pass

    def resourcePath(self, name):
        return str(Path(sys.modules[self.moduleName].__file__).parent / "Resources" / name)


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        pass


class SegmentEditor:
    """Remembers what it was opened on. Like the real one, it puts its source into every view of its segmentation."""

    def __init__(self):
        self.node = self.source = self.segment_id = None
        self._parameters = slicer.vtkMRMLSegmentEditorNode()

    def setSegmentationNode(self, node):
        self.node = node

    def setSourceVolumeNode(self, node):
        self.source = node
        for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
            if self.node.GetDisplayNode().IsDisplayableInView(view.GetID()):
                composite = core.scene.GetSingletonNode(view.GetSingletonTag(), "vtkMRMLSliceCompositeNode")
                composite.SetBackgroundVolumeID(node.GetID())
                composite.SetForegroundVolumeID(None)

    def setCurrentSegmentID(self, segment_id):
        self.segment_id = segment_id

    def mrmlSegmentEditorNode(self):
        return self._parameters


def load_transform(path):
    """With Slicer's own reader."""
    node, storage = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTransformNode"), slicer.vtkMRMLTransformStorageNode()
    storage.SetFileName(str(path))
    assert storage.ReadData(node), path
    return node


def _answer(*_, **__):
    assert answers, "A dialog opened that the test did not expect."
    answer = answers.pop(0)
    if isinstance(answer, list | tuple):
        return tuple(map(str, answer))
    return str(answer) if isinstance(answer, Path) else answer


def _is_installed(requirements):
    try:
        return all(metadata.version(need.name) in need.specifier for need in map(Requirement, requirements))
    except metadata.PackageNotFoundError:
        return False


def _select_module(name):
    if slicer.app.selected_module == name:
        return
    if slicer.app.selected_module:
        widgets[slicer.app.selected_module].exit()
    slicer.app.selected_module = name
    widgets[name].enter()
    module_selector.moduleSelected.emit(name)


class ModuleSelector(QtCore.QObject):
    moduleSelected = QtCore.Signal(str)


def _add_module(name, **members):
    module = sys.modules[f"slicer.{name}"] = ModuleType(f"slicer.{name}")
    vars(module).update(members)
    setattr(slicer, name, module)


application = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
core = SlicerApp()
temporary = tempfile.TemporaryDirectory()
launcher = Path(temporary.name) / "PythonSlicer"
launcher.write_text(_LAUNCHER.format(python=sys.executable))
launcher.chmod(0o755)
os.environ["PATH"] = temporary.name + os.pathsep + os.environ["PATH"]
atexit.register(lambda: QtCore.QMetaObject.invokeMethod(application, "aboutToQuit"))

qt = sys.modules["qt"] = pythonqt.QtModule("qt")
qt.QUiLoader = pythonqt.WrappedClass(FormLoader)
qt.QFileDialog = SimpleNamespace(
    getOpenFileName=_answer, getOpenFileNames=_answer, getSaveFileName=_answer, getExistingDirectory=_answer
)

module_selector, editor_panel = ModuleSelector(), qt.QWidget()
layout_manager = LayoutManager(core)
slicer.mrmlScene = core.scene
slicer.app = SimpleNamespace(
    applicationLogic=lambda: core.app_logic,
    layoutManager=lambda: layout_manager,
    processEvents=application.processEvents,
    aboutToQuit=pythonqt.WrappedSignal(application.aboutToQuit),
    temporaryPath=temporary.name,
    cachePath=temporary.name,
    selected_module="",
)
slicer.modules = SimpleNamespace(
    **{
        name.lower(): SimpleNamespace(logic=lambda name=name: core.app_logic.GetModuleLogic(name))
        for name in ("Volumes", "Segmentations", "Markups")
    }
)
slicer.util.mainWindow = lambda: None
slicer.util.confirmOkCancelDisplay = _answer
slicer.util.selectModule = _select_module
slicer.util.selectedModule = lambda: slicer.app.selected_module
slicer.util.moduleSelector = lambda: pythonqt.wrap(module_selector)
slicer.util.getModule = lambda name: SimpleNamespace(title=name)
slicer.util.getModuleWidget = widgets.__getitem__
widgets["SegmentEditor"] = SimpleNamespace(
    editor=SegmentEditor(),
    layout=qt.QVBoxLayout(editor_panel),
    selectParameterNode=lambda: None,
    enter=editor_panel.show,
    exit=editor_panel.hide,
)
widgets["Data"] = SimpleNamespace(enter=lambda: None, exit=lambda: None)
_add_module("packaging", pip_check=_is_installed)
_add_module(
    "ScriptedLoadableModule",
    ScriptedLoadableModule=ScriptedLoadableModule,
    ScriptedLoadableModuleWidget=ScriptedLoadableModuleWidget,
    ScriptedLoadableModuleTest=ScriptedLoadableModuleTest,
)
# VTK prints an exception raised in an observer, and goes on.
sys.excepthook = lambda kind, error, trace: (pythonqt.slot_errors.append(error), sys.__excepthook__(kind, error, trace))
logging.getLogger("prosregnet.scene.status").addFilter(lambda record: pythonqt.slot_errors.append(record.exc_info[1]))
vtk.vtkLogger.SetStderrVerbosity(vtk.vtkLogger.VERBOSITY_ERROR)
