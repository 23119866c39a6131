"""A patient's outlines and lesion names in the slice views, and the gland with its lesions in 3D."""

from collections.abc import Sequence
from itertools import count, takewhile
from typing import Any

import numpy as np
import slicer

from prosregnet.findings.review_views import named_in_views
from prosregnet.geometry.affine import Array
from prosregnet.io.palette import WHITE, rgb_fractions
from prosregnet.scene import markups, views
from prosregnet.scene.frames import ras_from_lps
from prosregnet.scene.review import panes
from prosregnet.scene.review.patient import Patient
from prosregnet.scene.state import Node, SceneState
from prosregnet.scene.surfaces import slabs, smooth_surface

_MODEL = "vtkMRMLModelNode"
_OWN_ROLES = ("gland3d", "lesions3d", "foci3d", "sides", "names")


class Models:
    def __init__(self, state: SceneState) -> None:
        self._state = state

    def clear(self) -> None:
        for role in [*self._outline_roles(), *_OWN_ROLES]:
            self._state.remove_node(role)

    def show_patient(self, patient: Patient) -> None:
        self.clear()
        result = patient.result
        for number, layer in enumerate(patient.layers):
            regions = {index: layer.region_on(result, index) for index in range(result.stack.count)}
            walls = slabs(regions, result.stack, capped=False)
            display = self._add(f"outline{number}", layer.title, walls, layer.colour, panes.SLICES)
            display.SetVisibility2D(True)
            display.SetSliceIntersectionThickness(int(np.ceil(layer.width_px - 0.3)))
        self._add("gland3d", "Gland", smooth_surface(result.gland), WHITE, [panes.GLAND_3D]).SetOpacity(0.2)
        self.show_findings(patient)
        self._aim_camera(patient)

    def show_findings(self, patient: Patient) -> None:
        """What depends on the verdicts. Foci are slabs, so that a slice without a section stays empty."""
        result = patient.result
        for layer in (layer for layer in patient.layers if layer.name == "cancer"):
            kept = [section.record.mri_slice for section in result.kept_sections]
            regions = {
                index: layer.region_on(result, index) for index in (range(result.stack.count) if layer.on_mri else kept)
            }
            solid = slabs(regions, result.stack, capped=True)
            display = self._add(
                "lesions3d" if layer.on_mri else "foci3d", f"{layer.title} in 3D", solid, layer.colour, [panes.GLAND_3D]
            )
            display.SetOpacity(1 if layer.on_mri else 0.6)
        across = np.array([patient.home_span_mm / 2, 0, 0])
        doubt = "" if all(section.record.side_confirmed for section in result.kept_sections) else "?"
        sides = [_middle_lps(patient) - across, _middle_lps(patient) + across]
        self._write("sides", "Patient's sides", sides, [f"R{doubt}", f"L{doubt}"], [panes.GLAND_3D])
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
        self._write("names", "Lesion names", places, names, [panes.T2, panes.OVERVIEW])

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
        view = views.view_node(panes.GLAND_3D)
        view.SetBoxVisible(False)
        view.SetAxisLabelsVisible(False)
        view.SetBackgroundColor(0.05, 0.06, 0.08)
        view.SetBackgroundColor2(0.12, 0.14, 0.18)
        camera = slicer.vtkMRMLViewLogic.GetCameraNode(slicer.mrmlScene, panes.GLAND_3D.tag)
        with slicer.util.NodeModify(camera):
            camera.SetFocalPoint(*ras_from_lps(centre))
            camera.SetPosition(*ras_from_lps(centre + reach_mm * np.array([0, -4.2, -2.2])))
            camera.SetViewUp(0, 0, 1)
            camera.GetCamera().OrthogonalizeViewUp()
        camera.ResetClippingRange()

    def _add(self, role: str, name: str, surface: Any, colour: str, shown_in: Sequence[views.Pane]) -> Node:
        """Gives the model's display node."""
        node = self._state.own_node(role, _MODEL, f"Review: {name}")
        views.show_only_in(node, shown_in)
        node.SetAndObservePolyData(surface)
        display = node.GetDisplayNode()
        display.SetColor(*rgb_fractions(colour))
        display.SetAmbient(0.25)
        return display

    def _write(self, role: str, name: str, places_lps: Any, words: list[str], shown_in: Sequence[views.Pane]) -> None:
        node = self._state.own_node(role, markups.POINTS, f"Review: {name}")
        views.show_only_in(node, shown_in)
        node.SetLocked(True)
        markups.set_points(node, np.array(places_lps), words)
        markups.set_colour(node, rgb_fractions(WHITE))
        display = node.GetDisplayNode()
        display.SetGlyphScale(0.1)
        display.SetTextScale(4.5)
        display.SetOccludedVisibility(True)
        display.SetOccludedOpacity(1)


def _middle_lps(patient: Patient) -> Array:
    stack = patient.result.stack
    filled = np.flatnonzero(stack.view(patient.result.gland.array).any(axis=(1, 2)))
    return stack.plane(int(np.median(filled))).to_lps(patient.home_mm)
