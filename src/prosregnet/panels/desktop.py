"""The application's window, as the views and the panels need it."""

from collections.abc import Callable
from functools import cache
from typing import Any

import qt
import slicer

from prosregnet.scene.state import Node
from prosregnet.scene.views.owner import ViewOwner

_EDITOR = "SegmentEditor"
_PANEL_PX = 455


class SlicerDesktop:
    def __init__(self) -> None:
        self.back_button: Any = None
        self._back_to = ""
        self._on_left: Callable[[], None] = lambda: None

    @property
    def layout_manager(self) -> Any:
        return slicer.app.layoutManager()

    def call_soon(self, callback: Callable[[], None]) -> None:
        qt.QTimer.singleShot(0, callback)

    def deliver_queued_moves(self, slice_widget: Any) -> None:
        for controller in (slice_widget.sliceController(), slice_widget.sliceVerticalController()):
            qt.QCoreApplication.sendPostedEvents(controller, qt.QEvent.MetaCall)

    def size_views(self) -> None:
        qt.QCoreApplication.sendPostedEvents(None, qt.QEvent.LayoutRequest)

    def open_segment_editor(
        self, segmentation: Node, source: Node, segment_id: str, on_left: Callable[[], None]
    ) -> None:
        segmentation.SetReferenceImageGeometryParameterFromVolumeNode(source)
        # Entered with nothing chosen, it would take the scene's first segmentation.
        module = slicer.util.getModuleWidget(_EDITOR)
        module.selectParameterNode()
        editor = module.editor
        editor.setSegmentationNode(segmentation)
        editor.setSourceVolumeNode(source)
        # The gland holds its lesions, so painting one segment must not erase another.
        editor.mrmlSegmentEditorNode().SetOverwriteMode(slicer.vtkMRMLSegmentEditorNode.OverwriteNone)
        if segment_id:
            editor.setCurrentSegmentID(segment_id)
        if self.back_button is None:
            self._add_back_button(module)
        self._back_to, self._on_left = slicer.util.selectedModule(), on_left
        self.back_button.text = f"◀ Done: back to {slicer.util.getModule(self._back_to).title}"
        self.back_button.visible = True
        slicer.util.selectModule(_EDITOR)

    def _add_back_button(self, module: Any) -> None:
        self.back_button = qt.QPushButton()
        self.back_button.styleSheet = "font-weight: bold; padding: 8px"
        self.back_button.clicked.connect(lambda: slicer.util.selectModule(self._back_to))
        module.layout.insertWidget(0, self.back_button)
        slicer.util.moduleSelector().moduleSelected.connect(self._module_selected)

    def _module_selected(self, name: str) -> None:
        if name != _EDITOR:
            self.back_button.visible = False
            self._on_left()


@cache
def view_owner() -> ViewOwner:
    return ViewOwner(slicer.mrmlScene, SlicerDesktop())


@cache
def _size_panel() -> None:
    """To at most a third of the window. Only once, so that a width which the user then chooses stays."""
    window = slicer.util.mainWindow()
    dock = slicer.util.findChild(window, "PanelDockWidget")
    window.resizeDocks([dock], [min(window.width // 3, max(dock.width, _PANEL_PX))], qt.Qt.Horizontal)


class PanelRoom:
    """Slicer's logo and Data Probe take a third of a laptop's panel, so they make way while a module is on screen."""

    def __init__(self) -> None:
        self._undo: list[tuple[Any, str, object]] = []

    def make(self) -> None:
        window = slicer.util.mainWindow()
        if window:
            _size_panel()
        for name, setting, value in (
            ("LogoLabel", "visible", False),
            ("DataProbeCollapsibleWidget", "collapsed", True),
        ):
            for widget in slicer.util.findChildren(window, name) if window else ():
                self._undo.append(
                    (widget, setting, not widget.isHidden() if setting == "visible" else widget.collapsed)
                )
                setattr(widget, setting, value)

    def give_back(self) -> None:
        while self._undo:
            setattr(*self._undo.pop())
