"""A patient's outlines and lesion names in the slice views, and the gland with its lesions in 3D."""

from collections.abc import Iterable, Sequence
from itertools import count, takewhile
from typing import Any

import numpy as np
import shapely
import slicer

from prosregnet.findings.review_views import Layer, named_in_views
from prosregnet.geometry.affine import Array
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import Region
from prosregnet.io.palette import WHITE, rgb_fractions
from prosregnet.scene import markups
from prosregnet.scene.frames import ras_from_lps
from prosregnet.scene.review import panes
from prosregnet.scene.review.patient import Patient
from prosregnet.scene.state import Node, SceneState
from prosregnet.scene.surfaces import slabs, smooth_surface, without_steps
from prosregnet.scene.views.layouts import Pane

_MODEL = "vtkMRMLModelNode"
_ROLES_IN_3D = ("gland3d", "lesions3d", "foci3d", "sides")


class Models:
    def __init__(self, state: SceneState) -> None:
        self._state = state

    def clear(self) -> None:
        for role in [*self._outline_roles(), *_ROLES_IN_3D, "names"]:
            self._state.remove_node(role)

    def shown_in(self, pane: Pane) -> list[Node | None]:
        names = ["names"] if pane in (panes.T2, panes.OVERVIEW) else []
        return list(map(self._state.node, [*self._outline_roles(), *names] if pane.is_slice else _ROLES_IN_3D))

    def show_patient(self, patient: Patient) -> None:
        self.clear()
        result = patient.result
        for number, layer in enumerate(patient.layers):
            walls = slabs(_regions(patient, layer, range(result.stack.count)), capped=False)
            display = self._add(f"outline{number}", layer.title, walls, layer.colour)
            display.SetVisibility2D(True)
            display.SetSliceIntersectionThickness(int(np.ceil(layer.width_px - 0.3)))
        self._add("gland3d", "Gland", smooth_surface(result.gland), WHITE).SetOpacity(0.2)
        self.show_findings(patient)
        self._aim_camera(patient)

    def show_findings(self, patient: Patient) -> None:
        """What depends on the verdicts. Foci are slabs, so that a slice without a section stays empty."""
        result = patient.result
        for layer in (layer for layer in patient.layers if layer.name == "cancer"):
            kept = [section.record.mri_slice for section in result.kept_sections]
            solid = slabs(_regions(patient, layer, range(result.stack.count) if layer.on_mri else kept), capped=True)
            display = self._add("lesions3d" if layer.on_mri else "foci3d", f"{layer.title} in 3D", solid, layer.colour)
            display.SetOpacity(1 if layer.on_mri else 0.6)
        across = np.array([patient.home_span_mm / 2, 0, 0])
        doubt = "" if all(section.side_is_certain for section in result.kept_sections) else "?"
        sides = [_middle_lps(patient) - across, _middle_lps(patient) + across]
        self._write("sides", "Patient's sides", sides, [f"R{doubt}", f"L{doubt}"])
        self._name_lesions(patient)

    def _name_lesions(self, patient: Patient) -> None:
        result, places, names = patient.result, [], []
        for lesion in named_in_views(patient.findings):
            for index, region in lesion.regions.items():
                left, top, right, bottom = region.bounds
                places.append(
                    result.stack.plane(index).to_lps([(left + right) / 2, bottom + 3 if lesion.on_mri else top])
                )
                names.append(lesion.id)
        self._write("names", "Lesion names", places, names)

    def show_outlines(self, shown: Sequence[bool]) -> None:
        """One flag for each of the patient's layers."""
        for role, visible in zip([*self._outline_roles(), "names"], [*shown, any(shown)], strict=False):
            if node := self._state.node(role):
                node.GetDisplayNode().SetVisibility(visible)

    def _outline_roles(self) -> list[str]:
        return list(takewhile(self._state.node, (f"outline{number}" for number in count())))

    def _aim_camera(self, patient: Patient) -> None:
        """From the front and below, so that the patient's right is on the left, as in the slice views."""
        centre, reach_mm = _middle_lps(patient), patient.home_span_mm / 2
        view = self._state.scene.GetNodeByID(panes.GLAND_3D.node_id)
        view.SetBoxVisible(False)
        view.SetAxisLabelsVisible(False)
        view.SetBackgroundColor(0.05, 0.06, 0.08)
        view.SetBackgroundColor2(0.12, 0.14, 0.18)
        camera = slicer.vtkMRMLViewLogic.GetCameraNode(self._state.scene, panes.GLAND_3D.tag)
        with slicer.util.NodeModify(camera):
            camera.SetFocalPoint(*ras_from_lps(centre))
            camera.SetPosition(*ras_from_lps(centre + reach_mm * np.array([0, -4.2, -2.2])))
            camera.SetViewUp(0, 0, 1)
            camera.GetCamera().OrthogonalizeViewUp()
        camera.ResetClippingRange()

    def _add(self, role: str, name: str, surface: Any, colour: str) -> Node:
        """Gives the model's display node."""
        node = self._state.own_node(role, _MODEL, f"Review: {name}", hidden=True)
        node.SetAndObservePolyData(surface)
        display = node.GetDisplayNode()
        display.SetColor(*rgb_fractions(colour))
        display.SetAmbient(0.25)
        return display

    def _write(self, role: str, name: str, places_lps: Any, words: list[str]) -> None:
        node = self._state.own_node(role, markups.POINTS, f"Review: {name}", hidden=True)
        node.SetLocked(True)
        markups.set_points(node, np.array(places_lps), words)
        markups.set_colour(node, rgb_fractions(WHITE))
        display = node.GetDisplayNode()
        display.SetGlyphScale(0.1)
        display.SetTextScale(4.5)
        display.SetOccludedVisibility(True)
        display.SetOccludedOpacity(1)


def _regions(patient: Patient, layer: Layer, mri_slices: Iterable[int]) -> list[tuple[Level, Region]]:
    stack, regions = patient.result.stack, []
    for index in mri_slices:
        region = layer.region_on(patient.result, index)
        drawn = shapely.make_valid(without_steps(region, stack.pixel_mm.min())) if layer.on_mri else region
        regions.append((Level.of_slice(stack, index), drawn))
    return regions


def _middle_lps(patient: Patient) -> Array:
    stack = patient.result.stack
    filled = np.flatnonzero(stack.view(patient.result.gland.array).any(axis=(1, 2)))
    return stack.plane(int(np.median(filled))).to_lps(patient.home_mm)
