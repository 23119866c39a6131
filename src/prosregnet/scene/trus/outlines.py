"""The glands that the networks outline. The ultrasound's counts as given once the user has changed it."""

import zlib

import numpy as np

from prosregnet.io.palette import rgb_fractions
from prosregnet.io.volumes.volume import Volume
from prosregnet.scene import segments
from prosregnet.scene.state import Node, SceneState
from prosregnet.scene.trus.display import COLOURS, Display
from prosregnet.scene.trus.inputs import Inputs, new_node

GLAND_SEGMENT = "gland"
_AS_FOUND = "ProsRegNet.FoundChecksum"


class Outlines:
    def __init__(self, state: SceneState, inputs: Inputs, display: Display) -> None:
        self._state, self._inputs, self._display = state, inputs, display

    def trus_mask(self) -> Volume | None:
        """The contour that is shown on the ultrasound, given or found."""
        grid, found = self._inputs.trus_grid(), self._inputs["found_gland"]
        if (given := self._inputs.gland("trus_gland", grid)) or not found or not segments.segment_ids(found):
            return given
        return Volume(segments.mask_from_segment(found, segments.segment_ids(found)[0], grid, own_frame=True), grid)

    def set_mr_gland(self, mask: Volume) -> None:
        node = new_node(self._state.scene, segments.SEGMENTATION, "MR gland")
        self._fill(node, "mr_gland", mask)

    def show_found(self, mask: Volume) -> None:
        node = self._found_node()
        self._fill(node, "found_gland", mask)
        node.SetAttribute(_AS_FOUND, _checksum(mask))

    def set_nudged(self, mask: Volume) -> None:
        """A contour that the user brought is never written over."""
        given = self._inputs["trus_gland"]
        if given is None or not given.GetAttribute(_AS_FOUND) or GLAND_SEGMENT not in segments.segment_ids(given):
            given = self._release_found()
            given.SetAttribute(_AS_FOUND, _checksum(mask))
        self._fill(given, "trus_gland", mask)

    def adopt_if_edited(self) -> None:
        found = self._inputs["found_gland"]
        if found is None or self._inputs.segment_ids["trus_gland"] or not (mask := self.trus_mask()):
            return
        now, then = _checksum(mask).split(), (found.GetAttribute(_AS_FOUND) or "").split()
        if now[:1] == then[:1] and now != then:  # On another grid, even an untouched contour reads differently.
            self._choose("trus_gland", self._release_found(), segments.segment_ids(found)[0])

    def _found_node(self) -> Node:
        if (node := self._inputs["found_gland"]) is None:
            node = new_node(self._state.scene, segments.SEGMENTATION, "Found gland")
            # Each view carries the whole surface through the pose at every step of a drag.
            node.GetSegmentation().SetConversionParameter("Decimation factor", "0.9")
        return node

    def _release_found(self) -> Node:
        node = self._found_node()
        node.SetName(self._state.scene.GenerateUniqueName("Ultrasound gland"))
        self._inputs.choose("found_gland", None)
        return node

    def _fill(self, node: Node, role: str, mask: Volume) -> None:
        segments.set_segment(node, GLAND_SEGMENT, mask, rgb_fractions(COLOURS[role]))
        node.RemoveClosedSurfaceRepresentation()
        self._choose(role, node, GLAND_SEGMENT)

    def _choose(self, role: str, node: Node, segment_id: str) -> None:
        self._inputs.choose(role, node, segment_id)
        self._display.style(role, segment_id)


def _checksum(mask: Volume) -> str:
    """Of its grid, then of its voxels."""
    parts = np.round(100 * mask.grid.index_to_lps).astype(np.int64), np.packbits(mask.array)
    return " ".join(str(zlib.crc32(each.tobytes())) for each in parts)
