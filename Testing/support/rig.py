"""Drives a module as a user would: its real module file and form, a real MRML scene, and the real worker.

Import this before anything of `prosregnet.scene` or `prosregnet.panels`.

    with Rig("ProsRegNet") as rig:
        rig.click(rig.ui.demoButton)
"""

import sys
import time
from types import ModuleType, SimpleNamespace

import slicer
from PySide6.QtTest import QTest

from support import pythonqt, slicer_app
from support.slicer_app import ROOT, application, qt

# isort: split
from prosregnet.scene.views.aims import Aim
from prosregnet.scene.views.overlays import is_overlay_display


def wait_until(condition, seconds=300):
    """Run the event loop until the condition holds, raising whatever escaped from a slot or an observer."""
    deadline = time.monotonic() + seconds
    while True:
        application.processEvents()
        if pythonqt.slot_errors:
            error = pythonqt.slot_errors[0]
            pythonqt.slot_errors.clear()
            raise error
        if condition():
            return
        assert time.monotonic() < deadline, "Timed out."
        time.sleep(0.001)


def column(table, index):
    return [table.item(row, index).text() for row in range(table.rowCount)]


def turn_to(widget):
    """Open the tab that holds a widget."""
    child = pythonqt.unwrap(widget)
    while (parent := child.parentWidget()) is not None:
        if parent.inherits("QStackedWidget"):
            parent.parentWidget().setCurrentWidget(child)
        child = parent


def aim_of(pane):
    return Aim(slicer.mrmlScene.GetNodeByID(pane.node_id))


def layers_of(pane):
    """A view's background and foreground nodes."""
    composite = slicer.app.layoutManager().sliceWidget(pane.tag).mrmlSliceCompositeNode()
    ids = composite.GetBackgroundVolumeID(), composite.GetForegroundVolumeID()
    return tuple(slicer.mrmlScene.GetNodeByID(each or "") for each in ids)


def overlays_of(pane):
    """Every segmentation, point list, model and transform that a view draws."""
    displays = filter(is_overlay_display, slicer.util.getNodesByClass("vtkMRMLDisplayNode"))
    return {each.GetDisplayableNode() for each in displays if each.GetVisibility(pane.node_id)}


def turn_wheel(pane, *, control=False):
    """One step forwards, with the pointer well off the view's middle."""
    interactor = slicer_app.layout_manager.sliceWidget(pane.tag).view.interactor()
    interactor.SetEventInformation(100, 120, control, 0)
    interactor.MouseMoveEvent()
    interactor.MouseWheelForwardEvent()
    interactor.SetControlKey(0)


def words_in(pane):
    """The text over a slice view: its two side letters, then its caption."""
    window = slicer_app.layout_manager.sliceWidget(pane.tag).sliceView().renderWindow()
    props = window.GetRenderers().GetFirstRenderer().GetViewProps()
    return [prop.GetInput() for prop in props if prop.IsA("vtkTextActor") and prop.GetVisibility()]


def zoom_by_hand(pane, span_mm):
    widget = slicer_app.layout_manager.sliceWidget(pane.tag)
    logic, node = widget.sliceLogic(), widget.mrmlSliceNode()
    width, height, depth = node.GetFieldOfView()
    logic.StartSliceNodeInteraction(node.FieldOfViewFlag)
    node.SetFieldOfView(span_mm, span_mm * height / width, depth)
    logic.EndSliceNodeInteraction()


def load_module_file(name):
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        path = ROOT / name / f"{name}.py"
        module.__file__ = str(path)
        exec(compile(path.read_text(encoding="utf-8"), path, "exec"), vars(module))
    return sys.modules[name]


class Rig:
    """A module, opened on an empty scene. As in Slicer, its widget and the worker outlive the scene."""

    def __init__(self, name, *, keep_scene=False):
        self.name, self.scene = name, slicer.mrmlScene
        if not keep_scene:
            self.scene.Clear()
        slicer_app.answers.clear()
        if name not in slicer_app.widgets:
            parent = qt.QWidget()
            parent.setLayout(qt.QVBoxLayout())
            getattr(load_module_file(name), name)(SimpleNamespace())
            slicer_app.widgets[name] = getattr(load_module_file(name), f"{name}Widget")(parent)
            slicer_app.widgets[name].setup()
            parent.resize(450, 700)
            parent.show()
        self.widget = slicer_app.widgets[name]
        self.panel, self.ui = self.widget.panel, self.widget.panel.ui
        self.segment_editor = slicer_app.widgets["SegmentEditor"].editor
        self.enter()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.scene.Clear()

    @property
    def error(self):
        """The error on the status line, if any."""
        return self.panel.status.error

    def enter(self):
        slicer.util.selectModule(self.name)
        self.wait()

    def wait(self, *, error=False):
        """Let the module's jobs finish. An error on the status line fails the test, unless one is expected."""
        wait_until(lambda: self.panel.jobs.idle)
        assert bool(self.error) == error, self.error or "An error was expected."

    def answer(self, *replies):
        """Queue the replies to the next dialogs: a path, a list of paths, text, True or False; "" cancels."""
        slicer_app.answers.extend(replies)

    def click(self, button, *replies, error=False, wait=True):
        turn_to(button)
        assert button.enabled and button.visible, f"{button.name} cannot be clicked."
        self.answer(*replies)
        button.click()
        if wait:
            self.wait(error=error)

    def press(self, key):
        window = pythonqt.unwrap(self.widget.parent)
        window.activateWindow()
        wait_until(window.isActiveWindow, 10)
        QTest.keyClick(window.focusWidget() or window, key)
        wait_until(lambda: True)

    def place(self, point_lps):
        """Click in a view while a point is being placed."""
        logic = slicer.app.applicationLogic()
        interaction = logic.GetInteractionNode()
        assert interaction.GetCurrentInteractionMode() == interaction.Place, "No point is being placed."
        node = self.scene.GetNodeByID(logic.GetSelectionNode().GetActivePlaceNodeID())
        node.AddControlPointWorld([-point_lps[0], -point_lps[1], point_lps[2]])
        # Slicer leaves place mode after the point's observers have run.
        interaction.SwitchToViewTransformMode()
        wait_until(lambda: True)

    def drag(self, node, index, *path_lps):
        """Drag a control point through these positions and let go."""
        node.InvokeEvent(node.PointStartInteractionEvent)
        for left, posterior, superior in path_lps:
            node.SetNthControlPointPositionWorld(index, -left, -posterior, superior)
            wait_until(lambda: True)
        node.InvokeEvent(node.PointEndInteractionEvent)

    def save_and_reopen(self, path, *, error=False):
        """Save the scene as an MRB, close it, and load it again."""
        assert self.scene.WriteToMRB(str(path))
        self.reopen(path, error=error)

    def reopen(self, path, *, error=False):
        """Load a scene from another module, as after starting Slicer."""
        slicer.util.selectModule("Data")
        self.scene.Clear()
        slicer_app.layout_manager.restart()
        assert self.scene.ReadFromMRB(str(path))
        wait_until(lambda: True)
        self.wait(error=error)

    def run_self_test(self):
        test_class = getattr(load_module_file(self.name), f"{self.name}Test")
        names = [name for name in vars(test_class) if "test" in name]
        assert names
        for name in names:
            self.scene.Clear()
            getattr(test_class(name), name)()

    def view_picture(self, pane):
        """What a view shows, as RGB rows from the top."""
        assert pane.tag in slicer_app.layout_manager.on_screen, f"The view {pane.tag} is not on screen."
        return slicer_app.layout_manager.sliceWidget(pane.tag).as_picture()
