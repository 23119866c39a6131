"""Layouts of slice views, what each shows, and where it looks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import slicer
from numpy.typing import ArrayLike

from prosregnet.geometry.affine import Array
from prosregnet.scene.frames import lps_from_ras, ras_from_lps
from prosregnet.scene.state import Node
from prosregnet.scene.view_marks import ViewMarks
from prosregnet.scene.zoom import SteadyZoom, set_span

_marks: dict[str, ViewMarks] = {}
_zooms: dict[str, SteadyZoom] = {}


@dataclass(frozen=True)
class Pane:
    """A view in a layout. Its `tag` is unique in the application; only views of one `group` move together."""

    tag: str
    label: str
    group: int
    orientation: str = "Axial"
    """`Axial`, `Sagittal`, `Coronal` or `3D`."""

    @property
    def is_slice(self) -> bool:
        return self.orientation != "3D"

    @property
    def node_class(self) -> str:
        return "vtkMRMLSliceNode" if self.is_slice else "vtkMRMLViewNode"


def show_layout(layout_id: int, rows: Sequence[Sequence[Pane]]) -> None:
    """Switch to a grid of views. Each arrangement needs an id of its own, among its module's `layout_ids`."""
    manager = slicer.app.layoutManager()
    layouts = manager.layoutLogic().GetLayoutNode()
    if not layouts.IsLayoutDescription(layout_id):
        layouts.AddLayoutDescription(layout_id, _layout_xml(rows))
    manager.setLayout(layout_id)
    for panes in rows:
        for pane in panes:
            view_node(pane).Modified()  # After a scene is loaded, a view draws its segments only once it changes.
            if pane.is_slice and pane.tag not in _zooms:
                _zooms[pane.tag] = SteadyZoom(view_node(pane))


def layout_on_screen() -> int:
    return int(slicer.app.layoutManager().layout)


def _layout_xml(rows: Sequence[Sequence[Pane]]) -> str:
    root = Element("layout", type="vertical")
    for panes in rows:
        row = SubElement(SubElement(root, "item"), "layout", type="horizontal")
        for pane in panes:
            view = SubElement(SubElement(row, "item"), "view", {"class": pane.node_class, "singletontag": pane.tag})
            properties = {"viewlabel": pane.label, "viewgroup": str(pane.group)}
            if pane.is_slice:
                properties |= {"orientation": pane.orientation, "viewcolor": "#8fa8c8"}
            for name, value in properties.items():
                SubElement(view, "property", name=name, action="default").text = value
    return tostring(root, encoding="unicode")


def view_node(pane: Pane) -> Node:
    return slicer.mrmlScene.GetSingletonNode(pane.tag, pane.node_class)


def show_only_in(node: Node, panes: Sequence[Pane]) -> None:
    """Keep a segmentation, point list, model or transform out of all other views, laid out yet or not."""
    display = node.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.RemoveAllViewNodeIDs()
        for pane in panes:
            display.AddViewNodeID(pane.node_class + pane.tag)


def link(panes: Sequence[Pane]) -> None:
    """Make slice views of one group pan, zoom and scroll together under the user's hand."""
    for pane in panes:
        composite = SliceView(pane).composite
        composite.SetLinkedControl(True)
        composite.SetHotLinkedControl(True)


def clear_marks() -> None:
    while _marks:
        _marks.popitem()[1].remove()


class SliceView:
    """A slice view of a layout that has been shown. Make one when needed: it keeps nothing."""

    def __init__(self, pane: Pane) -> None:
        self._tag = pane.tag
        self.widget: Any = slicer.app.layoutManager().sliceWidget(pane.tag)
        self.node: Node = self.widget.mrmlSliceNode()
        self.composite: Node = self.widget.mrmlSliceCompositeNode()
        # Otherwise every volume that the user loads would take over the view, under our caption.
        self.composite.SetDoPropagateVolumeSelection(False)

    def show(self, background: Node | None, foreground: Node | None = None, opacity: float = 0.5) -> None:
        with slicer.util.NodeModify(self.composite):
            self.composite.SetBackgroundVolumeID(background.GetID() if background else None)
            self.composite.SetForegroundVolumeID(foreground.GetID() if foreground else None)
            self.composite.SetLabelVolumeID(None)
            self.composite.SetForegroundOpacity(opacity)

    def mark(
        self, caption: str = "", *, sides: bool = True, sides_unconfirmed: bool = False, warning: bool = False
    ) -> None:
        """Write a caption along the top, and the patient's sides at the left and right edges."""
        if self._tag not in _marks:
            _marks[self._tag] = ViewMarks(self.widget)
        _marks[self._tag].show(caption, sides=sides, sides_unconfirmed=sides_unconfirmed, warning=warning)

    @property
    def centre_lps(self) -> Array:
        """The point in the middle of the view, on its slice."""
        width, height, _ = self.node.GetDimensions()
        return lps_from_ras(self.node.GetXYToRAS().MultiplyPoint((width / 2, height / 2, 0, 1))[:3])

    def look_at(
        self,
        centre_lps: ArrayLike,
        *,
        right_lps: ArrayLike | None = None,
        down_lps: ArrayLike | None = None,
        span_mm: float | None = None,
    ) -> None:
        """Centre the view on a point; turn it so that the two directions run right and down the screen, if they are
        given; and zoom so that a square of `span_mm` just fits, if that is."""
        slice_to_ras = slicer.util.arrayFromVTKMatrix(self.node.GetSliceToRAS())
        if right_lps is not None and down_lps is not None:
            right, up = ras_from_lps(right_lps), -ras_from_lps(down_lps)
            normal = np.cross(right, up)
            # The third axis runs towards the head, as in Slicer's own axial view, so that scrolling feels the same.
            axes = np.column_stack([right, np.cross(normal, right), normal if normal[2] >= 0 else -normal])
            slice_to_ras[:3, :3] = axes / np.linalg.norm(axes, axis=0)
        slice_to_ras[:3, 3] = ras_from_lps(centre_lps)
        with slicer.util.NodeModify(self.node):
            slicer.util.updateVTKMatrixFromArray(self.node.GetSliceToRAS(), slice_to_ras)
            self.node.SetXYZOrigin(0, 0, 0)
            if span_mm is not None:
                set_span(self.node, span_mm)
            self.node.UpdateMatrices()
