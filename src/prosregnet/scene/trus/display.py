"""Six views: the MR above, or a kept pose to compare with, and the ultrasound fused with the MR below."""

from enum import StrEnum

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.io.volumes.volume import Volume
from prosregnet.scene import transforms, views, volumes
from prosregnet.scene.frames import read_matrix, vtk_matrix
from prosregnet.scene.state import Node, SceneState
from prosregnet.scene.views import Pane, SliceView

_LAYOUT = 7320
_GROUP = 33
_SQUARE_MM = 15.0
_SPAN_MM = 100.0
_ORIENTATIONS = ("Axial", "Sagittal", "Coronal")
UPPER = [Pane(f"TrusUpper{name}", name[0], _GROUP, name) for name in _ORIENTATIONS]
LOWER = [Pane(f"TrusLower{name}", name[0], _GROUP, name) for name in _ORIENTATIONS]


class Fusion(StrEnum):
    BLEND = "blend"
    CHECKERBOARD = "checkerboard"


class Display:
    def __init__(self, state: SceneState) -> None:
        self._state = state
        self.fusion = Fusion.BLEND
        self.mr_opacity = 0.3

    def lay_out(self) -> None:
        views.show_layout(_LAYOUT, [UPPER, LOWER])
        views.link([*UPPER, *LOWER])

    def look_at(self, centre_lps: Array) -> None:
        for pane in (*UPPER, *LOWER):
            SliceView(pane).look_at(centre_lps, span_mm=_SPAN_MM)

    def forget_scans(self) -> None:
        for role in ("checkerboard", "compared", "compared_pose"):
            self._state.remove_node(role)

    def show(self, compared: tuple[str, Array] | None) -> None:
        """`compared` is a kept pose and its name."""
        mr, trus = self._state.node("mr"), self._state.node("trus")
        over, opacity = mr, self.mr_opacity
        if self.fusion == Fusion.CHECKERBOARD and mr is not None:
            over, opacity = self._checkerboard(mr), 1.0
        for pane in LOWER:
            SliceView(pane).show(trus, over, opacity)
        for pane in UPPER:
            if compared:
                SliceView(pane).show(self._copy_under(compared[1], trus), over, opacity)
            else:
                SliceView(pane).show(mr)
            SliceView(pane).mark(f"Kept: {compared[0]}" if compared else "MR", sides_unconfirmed=bool(compared))

    def mark(self, *, confirmed: bool) -> None:
        for pane in LOWER:
            SliceView(pane).mark("Ultrasound and MR", sides_unconfirmed=not confirmed)

    def _checkerboard(self, mr: Node) -> Node:
        """The MR with every other cube see-through. It lies over the ultrasound, so moving that costs nothing."""
        if (node := self._state.node("checkerboard")) is not None:
            return node
        volume = volumes.volume_from_node(mr)
        counts = zip(volume.grid.size, volume.grid.spacing_mm, strict=True)
        i, j, k = ((np.arange(count) * spacing // _SQUARE_MM % 2).astype(bool) for count, spacing in counts)
        lowest, highest = float(np.nanmin(volume.array)), float(np.nanmax(volume.array))
        gap = max(highest - lowest, 1.0)
        array = np.where(k[:, None, None] ^ j[:, None] ^ i, lowest - gap, volume.array).astype(np.float32)
        node = self._hidden("checkerboard", volumes.SCALAR, "MR checkerboard")
        volumes.update_volume_node(node, Volume(array, volume.grid))
        display = _displayed_like(node, mr)
        display.SetInterpolate(False)
        display.SetThreshold(lowest - gap / 2, highest + gap)
        display.ApplyThresholdOn()
        return node

    def _copy_under(self, pose: Array, trus: Node) -> Node:
        transform = self._hidden("compared_pose", transforms.LINEAR, "Kept pose")
        transforms.set_fixed_to_moving_lps(transform, pose)
        node = self._state.node("compared")
        if node is None:
            node = self._hidden("compared", volumes.SCALAR, "Ultrasound in a kept pose")
            node.SetIJKToRASMatrix(vtk_matrix(read_matrix(trus.GetIJKToRASMatrix)))
            node.SetAndObserveImageData(trus.GetImageData())
            node.SetAndObserveTransformNodeID(transform.GetID())
            _displayed_like(node, trus)
        return node

    def _hidden(self, role: str, class_name: str, name: str) -> Node:
        node = self._state.own_node(role, class_name, name)
        node.SetHideFromEditors(True)
        return node


def _displayed_like(node: Node, original: Node) -> Node:
    for each in (node, original):
        each.CreateDefaultDisplayNodes()
    display = original.GetDisplayNode()
    volumes.set_window(node, display.GetWindowLevelMin(), display.GetWindowLevelMax())
    return node.GetDisplayNode()
