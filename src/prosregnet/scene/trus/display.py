"""What the six views show."""

from enum import StrEnum

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.io import palette
from prosregnet.io.volumes.volume import Volume
from prosregnet.scene import markups, segments, transforms, volumes
from prosregnet.scene.frames import read_matrix, vtk_matrix
from prosregnet.scene.state import Node, SceneState
from prosregnet.scene.trus import panes
from prosregnet.scene.views.content import Content, SideLetters
from prosregnet.scene.views.module_views import ModuleViews
from prosregnet.worker.messages.trus import Alignment

_SQUARE_MM = 15.0
_SPAN_MM = 100.0
COLOURS = {
    "mr_gland": palette.WHITE,
    "lesions": palette.SKY_BLUE,
    "trus_gland": palette.ORANGE,
    "found_gland": palette.ORANGE,
    "capsule": palette.ORANGE,
    "mr_guide": palette.VERMILION,
    "trus_guide": palette.VERMILION,
    "targets": palette.YELLOW,
    "cores": palette.MAGENTA,
    "mapped_cores": palette.MAGENTA,
    "mr_landmarks": palette.MINT,
    "trus_landmarks": palette.PURPLE,
}
"""The handles are red, green and blue. `lesions` are a gland's fellow segments."""


class Fusion(StrEnum):
    BLEND = "blend"
    CHECKERBOARD = "checkerboard"


class Display:
    def __init__(self, state: SceneState, views: ModuleViews) -> None:
        self._state, self._views = state, views
        self.fusion = Fusion.BLEND
        self.mr_opacity = 0.3
        self._compared: tuple[Alignment, bool] | None = None

    def look_at(self, centre_lps: Array) -> None:
        self._views.look_at(panes.FUSION.panes, centre_lps, span_mm=_SPAN_MM)

    def style(self, role: str, gland_id: str = "") -> None:
        """Give a chosen node the look of its role."""
        node = self._state.node(role)
        if node is None or role not in COLOURS:
            return
        node.CreateDefaultDisplayNodes()
        if not node.IsA(segments.SEGMENTATION):
            markups.set_colour(node, palette.rgb_fractions(COLOURS[role]))
            node.GetDisplayNode().SetPointLabelsVisibility(role != "capsule")
            if role.endswith(("guide", "landmarks")):  # The panel lists each pair's miss by its number.
                node.SetControlPointLabelFormat("%d")
            return
        segments.show_outlines(node, smooth=True, width_px=1 if role == "found_gland" else 2)
        for each in segments.segment_ids(node):
            colour = COLOURS[role if each == gland_id else "lesions"]
            node.GetDisplayNode().SetSegmentOverrideColor(each, *palette.rgb_fractions(colour))

    def forget_scans(self) -> None:
        for role in ("checkerboard", "compared", "compared_deformation", "compared_pose"):
            self._state.remove_node(role)

    def draw_trus_gland(self, contour: Node, segment_id: str, *, confirmed: bool) -> None:
        mr, trus = self._state.node("mr"), self._state.node("trus")
        content = Content(trus, overlays=[contour], caption="Ultrasound", sides=SideLetters.of(confirmed))
        self._views.draw(panes.FUSION, content, segment_id, (mr, trus))

    def show(self, compared: tuple[str, Alignment] | None, *, confirmed: bool, elastic: bool, found: bool) -> None:
        """`compared` is a kept pose and its name. `found` draws the networks' contour on the ultrasound."""
        node = self._state.node
        mr, trus = node("mr"), node("trus")
        if mr is None and trus is None:
            self._views.put_away()
            return
        over, opacity = mr, self.mr_opacity
        if self.fusion == Fusion.CHECKERBOARD and mr is not None:
            over, opacity = self._checkerboard(mr), 1.0
        on_mr = [node(role) for role in ("mr_gland", "targets", "mr_landmarks", "mapped_cores")]
        contour = "found_gland" if found else "trus_gland"
        on_trus = [node(role) for role in (contour, "capsule", "trus_landmarks", "trus_guide", "cores", "pose")]
        # Each guide point lies in its own row, so that a drag cannot take its partner by mistake.
        upper = Content(mr, overlays=[*on_mr, node("mr_guide")], caption="MR" if mr else "No MR yet")
        lower = Content(caption="No ultrasound yet", sides=SideLetters.NONE)
        if trus is not None:
            caption = "Ultrasound" + " and MR" * bool(mr) + ", elastic" * bool(node("deformation"))
            lower = Content(trus, over, opacity, [*on_mr[:3], *on_trus], caption, sides=SideLetters.of(confirmed))
        if compared:
            kept = self._copy_under(compared[1], trus, elastic=elastic)
            upper = Content(kept, over, opacity, on_mr, f"Kept: {compared[0]}", sides=SideLetters.UNCONFIRMED)
        contents = dict.fromkeys(panes.UPPER, upper) | dict.fromkeys(panes.LOWER, lower)
        self._views.show(panes.FUSION, contents, subject=(mr, trus))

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
        node = self._state.own_node("checkerboard", volumes.SCALAR, "MR checkerboard", hidden=True)
        volumes.update_volume_node(node, Volume(array, volume.grid))
        display = _displayed_like(node, mr)
        display.SetInterpolate(False)
        display.SetThreshold(lowest - gap / 2, highest + gap)
        display.ApplyThresholdOn()
        return node

    def _copy_under(self, kept: Alignment, trus: Node, *, elastic: bool) -> Node:
        node = self._state.node("compared")
        if node is None:
            node = self._state.own_node("compared", volumes.SCALAR, "Ultrasound in a kept pose", hidden=True)
            node.SetIJKToRASMatrix(vtk_matrix(read_matrix(trus.GetIJKToRASMatrix)))
            node.SetAndObserveImageData(trus.GetImageData())
            _displayed_like(node, trus)
        elif self._compared == (kept, elastic):
            return node
        self._compared = kept, elastic
        holder = pose = self._state.own_node("compared_pose", transforms.LINEAR, "Kept pose", hidden=True)
        transforms.set_fixed_to_moving_lps(pose, kept.pose.affine)
        if elastic and kept.deformation:
            holder = self._state.own_node("compared_deformation", transforms.GRID, "Kept deformation", hidden=True)
            holder.SetAndObserveTransformNodeID(pose.GetID())
            transforms.set_field_lps(holder, kept.deformation.field)
        node.SetAndObserveTransformNodeID(holder.GetID())
        return node


def _displayed_like(node: Node, original: Node) -> Node:
    for each in (node, original):
        each.CreateDefaultDisplayNodes()
    display = original.GetDisplayNode()
    volumes.set_window(node, display.GetWindowLevelMin(), display.GetWindowLevelMax())
    return node.GetDisplayNode()
