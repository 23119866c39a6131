"""What the panels of all modules have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import qt
import slicer

from prosregnet.panels.desktop import PanelRoom, view_owner
from prosregnet.panels.status_bar import StatusBar
from prosregnet.panels.worker_process import scratch_folder, shared_worker
from prosregnet.scene import markups
from prosregnet.scene.jobs import Jobs
from prosregnet.scene.observers import Observers
from prosregnet.scene.state import Node, SceneState
from prosregnet.scene.status import errors_shown
from prosregnet.scene.views.module_views import ModuleViews

_LEAST_FORM_PX = 150


class Panel:
    """A module's form (`ui`), with its `views`, `jobs`, `status` line and `state` in the scene.

    A subclass fills in the hooks, from `build` down. Slicer's selectors in the form are given the scene here. The
    form's widget `nextSteps` stays in sight at the foot of the panel, and the rest scrolls if it must.
    """

    preloads: tuple[str, ...] = ()
    """What the worker imports as the module is opened, in the order of need, so that no click waits for it."""

    def __init__(self, scene: Any, module_name: str, form_path: str) -> None:
        form = slicer.util.loadUI(form_path)
        self.ui = slicer.util.childWidgetVariables(form)
        self._selectors = [
            getattr(self.ui, child.attrib["name"])
            for child in ElementTree.parse(form_path).iterfind("widget//widget")
            if child.attrib["class"] in ("qMRMLNodeComboBox", "qMRMLSegmentSelectorWidget")
        ]
        for selector in self._selectors:
            selector.setMRMLScene(scene)
        self.status = StatusBar()
        self.jobs = Jobs(shared_worker(), self.status, scratch_folder(), Path(slicer.app.cachePath))
        self.state = SceneState(scene, module_name)
        self.views = ModuleViews(view_owner())
        self._room = PanelRoom()
        self.entered = False
        self._showing = False
        self.has_scene = False

        self.widget = qt.QWidget()
        column = qt.QVBoxLayout(self.widget)
        column.setContentsMargins(0, 0, 0, 0)
        scrolling = qt.QScrollArea()
        scrolling.frameShape, scrolling.widgetResizable = qt.QFrame.NoFrame, True
        scrolling.setWidget(form)
        scrolling.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Ignored)  # It gives way to the next steps.
        scrolling.minimumHeight = _LEAST_FORM_PX
        column.addWidget(scrolling, 1)
        column.addWidget(self.status.widget)
        column.addWidget(self.ui.nextSteps)
        self._shortcuts: list[Any] = []

        self._observers = Observers()
        self._observers.add(scene, scene.StartCloseEvent, self._drop_scene)
        self._observers.add(scene, scene.EndCloseEvent, self._take_scene)
        self._observers.add(scene, scene.StartImportEvent, lambda: self.views.give_back(even_if_lent=True))
        self._observers.add(scene, scene.EndImportEvent, self._imported)
        self._observers.add_for_node(scene, scene.NodeAboutToBeRemovedEvent, self._unselect)
        self.on(self.status.cancel_button.clicked, self._cancel)
        self.on_key("Esc", self.escape)
        self.jobs.on_busy_changed = self.busy_changed
        self.build()

    def on(self, signal: Any, action: Callable[[], object]) -> None:
        """Call `action` when the user, and not `showing`, fires the signal. Errors go to the status line."""

        def act() -> None:
            if self._showing or not self.has_scene or self.state.scene.IsImporting():
                return
            if self.status.error:
                self.status.show_message("")
            with errors_shown(self.status):
                action()

        signal.connect(act)

    def on_key(self, key: str, action: Callable[[], object]) -> None:
        """While the module is on screen. On the main window, the key also works over the views."""
        shortcut = qt.QShortcut(qt.QKeySequence(key), slicer.util.mainWindow() or self.widget)
        shortcut.enabled = self.entered
        self.on(shortcut.activated, action)
        self._shortcuts.append(shortcut)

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
        for shortcut in self._shortcuts:
            shortcut.enabled = entered
        if not entered:
            markups.stop_placing(self.state.scene)  # The next click would add a point to this module's list.
            self.exit()
            self.views.give_back()
            self._room.give_back()
            return
        self._room.make()
        shared_worker().preload(self.preloads)
        if self.has_scene:
            with errors_shown(self.status):
                self.views.take()
                self.enter()
        else:
            self._take_scene()

    def cleanup(self) -> None:
        self.set_entered(False)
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
        self.views.give_back(even_if_lent=True)
        self.forget_scene()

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
            self.views.take()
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
        """The module is on screen: state what its views show, whatever they showed before."""

    def exit(self) -> None:
        """Another module takes the screen."""

    def escape(self) -> None:
        """The user pressed Esc."""
        markups.stop_placing(self.state.scene)

    def busy_changed(self) -> None:
        """`jobs.busy` may have changed."""
