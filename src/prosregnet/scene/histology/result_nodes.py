"""The result in the scene: its volumes, segments and grids, and the whole folder packed for a saved scene."""

import base64
import io
import zipfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import slicer

from prosregnet.geometry.affine import Array
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.levels import Level, Raster
from prosregnet.geometry.outlines import Region
from prosregnet.geometry.planes import AxialStack
from prosregnet.histology.case.labels import SAMPLED
from prosregnet.io.palette import label_colours, rgb_fractions
from prosregnet.io.volumes.volume import Volume
from prosregnet.results.histology import HistologyResult, SectionResult
from prosregnet.scene import segments, volumes
from prosregnet.scene.frames import ras_from_lps
from prosregnet.scene.state import SceneState
from prosregnet.scene.surfaces import mesh_of, set_surface
from prosregnet.worker.messages.histology import Registered

HISTOLOGY, LABELS = "histology", "labels"
_ARCHIVE = "archive"
_OF_EARLIER_RELEASES = ("uncertainty", "uncertainty-colours")


class ResultNodes:
    def __init__(self, state: SceneState) -> None:
        self._state = state

    def load(self, result: HistologyResult, answer: Registered) -> None:
        """Take the volume of a new result. Its labels and grids follow section by section."""
        self.remove()
        archive = self._state.own_node(_ARCHIVE, "vtkMRMLTextNode", "ProsRegNet result files")
        archive.SetText(base64.b64encode(answer.archive).decode())
        shown = Volume(volumes.clear_where_black(answer.histology.array), answer.histology.grid)
        histology = self._state.own_node(HISTOLOGY, volumes.COLOUR, "Warped histology")
        volumes.update_volume_node(histology, shown)
        # A found plane lies a little off its layer, and must not blend with the next section.
        histology.GetDisplayNode().SetInterpolate(result.record.cutting is None)
        labels = self._state.own_node(LABELS, segments.SEGMENTATION, "Histology labels")
        segments.show_outlines(labels)
        empty = Volume(np.zeros(result.t2.grid.shape, bool), result.t2.grid)
        for number, (name, colour) in enumerate(label_colours(result.record.labels).items()):
            segments.set_segment(labels, f"label-{number}", empty, rgb_fractions(colour), name)
            labels.GetDisplayNode().SetSegmentVisibility(f"label-{number}", name != "sampled")

    def unpack(self, folder: Path) -> HistologyResult | None:
        """The result that a saved scene brought with it."""
        archive = self._state.node(_ARCHIVE)
        if archive is None or not archive.GetText():
            return None
        with zipfile.ZipFile(io.BytesIO(base64.b64decode(archive.GetText()))) as packed:
            packed.extractall(folder)
        return HistologyResult.load(folder)

    def remove(self) -> None:
        for role in (HISTOLOGY, LABELS, _ARCHIVE, *_OF_EARLIER_RELEASES):
            self._state.remove_node(role)

    def draw(self, level: Level, picture: Array | None) -> None:
        """Put a picture in the layer that is nearest to its level, or with None clear that."""
        if histology := self._state.node(HISTOLOGY):
            stack = AxialStack(volumes.grid_of_node(histology))
            layer = stack.view(slicer.util.arrayFromVolume(histology))[stack.index_at(level.plane.to_lps([0, 0]))]
            layer[:] = 0 if picture is None else volumes.clear_where_black(picture)
            slicer.util.arrayFromVolumeModified(histology)

    def draw_labels(
        self, result: HistologyResult, level: Level, sections: list[tuple[dict[str, Region], bool]]
    ) -> None:
        """`sections` has the outlines of each that counts on this level, and whether it was assessed for cancer."""
        labels, grid = self._state.node(LABELS), result.t2.grid
        raster, masks = level.raster(grid), defaultdict[str, list[Array]](list)
        for outlines, is_assessed in sections:
            for name, region in outlines.items():
                mask = raster.mask_of(region)
                masks[name] += [mask] * (name != SAMPLED)
                masks[SAMPLED] += [mask] * is_assessed
        slab = level.widened(each.level for each in result.sections)
        for number, name in enumerate(sorted(result.record.labels)):
            if labels and f"label-{number}" in segments.segment_ids(labels):
                with segments.editing(labels, f"label-{number}", grid) as voxels:
                    _replace_level(voxels, grid, slab, raster, np.any(masks[name], axis=0) if masks[name] else None)

    def draw_grid(self, key: int, section: SectionResult, edges_mm: Array) -> None:
        """Each edge is a wall as high as the level is thick, which a view cuts in a line on that level alone."""
        half_lps = section.plane.plane_to_lps[:3, 2] * section.level.thickness_mm * 0.49
        ends_lps = section.plane.to_lps(edges_mm)
        corners = np.concatenate([ends_lps - half_lps, ends_lps[:, ::-1] + half_lps], axis=1)
        node = self._state.own_node(f"grid-{key}", "vtkMRMLModelNode", f"{section.id} deformed grid", hidden=True)
        set_surface(node, mesh_of(ras_from_lps(corners)))
        node.GetDisplayNode().SetColor(0.6, 0.96, 0.88)
        node.GetDisplayNode().SetVisibility2D(True)


def _replace_level(voxels: Array, grid: VolumeGrid, level: Level, raster: Raster, pixels: Array | None) -> None:
    stack = AxialStack(grid)
    if (index := level.slice_in(stack)) is not None and level.thickness_mm < 1.99 * stack.thickness_mm:
        stack.view(voxels)[index] = 0 if pixels is None else pixels  # Quick enough to follow a drag.
        return
    within = np.zeros(grid.shape, bool)
    level.paint(within, grid, np.ones(raster.size[::-1], bool), raster)
    voxels[within] = 0
    if pixels is not None:
        level.paint(voxels, grid, pixels, raster)
