"""What the panels of all modules have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from xml.etree import ElementTree

import qt
import slicer

from prosregnet.panels.status_bar import StatusBar
from prosregnet.panels.worker_process import scratch_folder, shared_worker
from prosregnet.scene import views
from prosregnet.scene.jobs import Jobs
from prosregnet.scene.observers import Observers
from prosregnet.scene.state import Node, SceneState
from prosregnet.scene.status import errors_shown


class Panel:
    """A module's form (`ui`), with its `jobs`, `status` line and `state` in the scene.

    A subclass fills in the hooks, from `build` down. Slicer's selectors in the form are given the scene here.
    """

    def __init__(self, module_name: str, form_path: str) -> None:
        form = slicer.util.loadUI(form_path)
        self.ui = slicer.util.childWidgetVariables(form)
        self._selectors = [
            getattr(self.ui, child.attrib["name"])
            for child in ElementTree.parse(form_path).iterfind("widget//widget")
            if child.attrib["class"] in ("qMRMLNodeComboBox", "qMRMLSegmentSelectorWidget")
        ]
        for selector in self._selectors:
            selector.setMRMLScene(slicer.mrmlScene)
        self.status = StatusBar()
        self.jobs = Jobs(shared_worker(), self.status, scratch_folder())
        self.state = SceneState(module_name)
        self.entered = False
        self._showing = False
        self.has_scene = False

        self.widget = qt.QWidget()
        column = qt.QVBoxLayout(self.widget)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.status.widget)
        column.addWidget(form)
        column.addStretch(1)

        self._observers = Observers()
        scene = slicer.mrmlScene
        self._observers.add(scene, scene.StartCloseEvent, self._drop_scene)
        self._observers.add(scene, scene.EndCloseEvent, self._take_scene)
        self._observers.add(scene, scene.EndImportEvent, self._imported)
        self._observers.add_for_node(scene, scene.NodeAboutToBeRemovedEvent, self._unselect)
        self.on(self.status.cancel_button.clicked, self._cancel)
        self.jobs.on_busy_changed = self.busy_changed
        self.build()

    def on(self, signal: Any, action: Callable[[], object]) -> None:
        """Call `action` when the user, and not `showing`, fires the signal. Errors go to the status line."""

        def act() -> None:
            if self._showing or not self.has_scene or slicer.mrmlScene.IsImporting():
                return
            if self.status.error:
                self.status.show_message("")
            with errors_shown(self.status):
                action()

        signal.connect(act)

    @contextmanager
    def showing(self) -> Iterator[None]:
        """Write to the widgets without it counting as the user's doing."""
        was_showing, self._showing = self._showing, True
        try:
            yield
        finally:
            self._showing = was_showing

    def set_entered(self, entered: bool) -> None:
        if entered == self.entered:
            return
        self.entered = entered
        if not entered:
            self.exit()
        elif not self.has_scene:
            self._take_scene()
        else:
            with errors_shown(self.status):
                self.enter()

    def cleanup(self) -> None:
        self._observers.clear()
        self._drop_scene()

    def _cancel(self) -> None:
        self.jobs.cancel()
        self.status.show_message("Cancelled.")

    def _unselect(self, node: Node) -> None:
        """Left to itself, a selector whose node is deleted moves on to another volume, perhaps another patient's."""
        for selector in self._selectors:
            if selector.currentNode() is node:
                selector.setCurrentNode(None)

    def _drop_scene(self) -> None:
        self.has_scene = False
        self.jobs.cancel(live_too=True)
        self.status.show_message("")
        self.forget_scene()
        views.clear_marks()

    def _imported(self) -> None:
        self._drop_scene()
        # The application rebuilds its views and selectors on this same event, in no promised order.
        qt.QTimer.singleShot(0, self._take_scene)

    def _take_scene(self) -> None:
        if not self.entered or self.has_scene:
            return
        with errors_shown(self.status):
            self.restore_scene()
            self.has_scene = True  # Only now, so that nothing writes over what could not be read.
            self.enter()

    def build(self) -> None:
        """Make the presenter and connect the form, once."""

    def restore_scene(self) -> None:
        """Read `state`: before the first `enter`, and after the scene was closed or another one loaded.

        If this fails the panel stays locked, so files outside the scene are opened in `enter`.
        """

    def forget_scene(self) -> None:
        """Let go of every node and observer, without writing to the scene."""

    def enter(self) -> None:
        """The module is on screen: lay out its views."""

    def exit(self) -> None:
        """Another module takes the screen."""

    def busy_changed(self) -> None:
        """`jobs.busy` may have changed."""
