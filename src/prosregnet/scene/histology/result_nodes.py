"""The result in the scene: its volumes, segments and grids, and the whole folder packed for a saved scene."""

import base64
import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import slicer

from prosregnet.geometry.affine import Array
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.planes import AxialStack
from prosregnet.io.palette import UNCERTAINTY_RAMP, UNCERTAINTY_TOP_MM, label_colours, rgb_fractions
from prosregnet.io.volumes.volume import Volume
from prosregnet.results.histology import HistologyResult
from prosregnet.results.histology_record import SectionRecord
from prosregnet.scene import segments, volumes
from prosregnet.scene.frames import ras_from_lps
from prosregnet.scene.state import Node, SceneState
from prosregnet.scene.surfaces import mesh_of

HISTOLOGY, LABELS, UNCERTAINTY = "histology", "labels", "uncertainty"
_ARCHIVE, _RAMP = "archive", "uncertainty-colours"


class ResultNodes:
    def __init__(self, state: SceneState) -> None:
        self._state = state

    def load(self, result: HistologyResult, answer: dict[str, Any]) -> None:
        """Take the volumes of a new result. Its labels and grids follow section by section, through `draw`."""
        archive = self._state.own_node(_ARCHIVE, "vtkMRMLTextNode", "ProsRegNet result files")
        archive.SetText(base64.b64encode(answer["archive"]).decode())
        kinds = {HISTOLOGY: (volumes.COLOUR, "Warped histology"), UNCERTAINTY: (volumes.SCALAR, "Expected error (mm)")}
        for role, (class_name, name) in kinds.items():
            if role not in answer["volumes"]:
                self._state.remove_node(role)
                continue
            voxels, index_to_lps = answer["volumes"][role]
            node = self._state.own_node(role, class_name, name)
            shown = volumes.clear_where_black(voxels) if role == HISTOLOGY else voxels
            volumes.update_volume_node(node, Volume(shown, VolumeGrid(voxels.shape[2::-1], index_to_lps)))
            if role == UNCERTAINTY:
                self._colour_uncertainty(node)
        self._state.remove_node(LABELS)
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
        for role in (HISTOLOGY, LABELS, UNCERTAINTY, _ARCHIVE):
            self._state.remove_node(role)

    def draw(self, result: HistologyResult, record: SectionRecord, drawn: dict[str, Any] | None, counts: bool) -> None:
        """Put a section on its slice, or with None clear it. Its labels are left out unless it `counts`."""
        histology, labels = self._state.node(HISTOLOGY), self._state.node(LABELS)
        if histology:
            stack = AxialStack(volumes.grid_of_node(histology))
            layers = stack.view(slicer.util.arrayFromVolume(histology))
            layers[stack.index_at(record.mri_position_lps)] = volumes.clear_where_black(drawn["layer"]) if drawn else 0
            slicer.util.arrayFromVolumeModified(histology)
        masks = dict(zip(drawn["names"], drawn["masks"], strict=True)) if drawn and counts else {}
        for number, name in enumerate(sorted(result.record.labels)):
            if labels and f"label-{number}" in segments.segment_ids(labels):
                with segments.editing(labels, f"label-{number}", result.t2.grid) as voxels:
                    result.stack.view(voxels)[record.mri_slice] = masks.get(name, 0)

    def draw_grid(self, key: int, result: HistologyResult, section_id: str, edges_mm: Array) -> None:
        """Each edge is a wall as high as the slice is thick, which a view cuts in a line on that slice alone."""
        plane = result.section(section_id).plane
        half_lps = plane.plane_to_lps[:3, 2] * result.stack.thickness_mm * 0.49
        ends_lps = plane.to_lps(edges_mm)
        corners = np.concatenate([ends_lps - half_lps, ends_lps[:, ::-1] + half_lps], axis=1)
        node = self._state.own_node(f"grid-{key}", "vtkMRMLModelNode", f"{section_id} deformed grid")
        node.SetAndObservePolyData(mesh_of(ras_from_lps(corners)))
        node.GetDisplayNode().SetColor(0.6, 0.96, 0.88)
        node.GetDisplayNode().SetVisibility2D(True)

    def _colour_uncertainty(self, node: Node) -> None:
        ramp = self._state.own_node(_RAMP, "vtkMRMLProceduralColorNode", "Expected error colours")
        ramp.SetType(ramp.User)
        ramp.GetColorTransferFunction().RemoveAllPoints()
        for stop, colour in zip(np.linspace(0, 255, len(UNCERTAINTY_RAMP)), UNCERTAINTY_RAMP, strict=True):
            ramp.GetColorTransferFunction().AddRGBPoint(stop, *rgb_fractions(colour))
        node.GetDisplayNode().SetAndObserveColorNodeID(ramp.GetID())
        node.GetDisplayNode().InterpolateOff()
        node.GetDisplayNode().SetThreshold(1e-3, 1e4)  # It is 0 where there is no tissue.
        node.GetDisplayNode().ApplyThresholdOn()
        volumes.set_window(node, 0, UNCERTAINTY_TOP_MM)
