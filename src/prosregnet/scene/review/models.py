"""A patient's outlines and lesion names in the slice views, and the gland with its lesions in 3D."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import shapely

from prosregnet.findings.cuts import Cut, block_of
from prosregnet.findings.name_places import NamePlace, name_places
from prosregnet.findings.review_views import Layer
from prosregnet.geometry.outlines import Region, parts_of
from prosregnet.io.palette import WHITE, rgb_fractions
from prosregnet.scene import markups
from prosregnet.scene.review import panes
from prosregnet.scene.review.patient import Patient
from prosregnet.scene.state import Node, SceneState
from prosregnet.scene.surfaces import lines, set_surface, slabs, smooth_surface, without_steps
from prosregnet.scene.views.layouts import Pane

_MODEL = "vtkMRMLModelNode"
_ROLES_IN_3D = ("gland3d", "lesions3d", "foci3d", "sides")
_LETTER_SHARE = 0.055  # Of a view on a laptop. On a larger screen, names have room to spare.


class Models:
    def __init__(self, state: SceneState) -> None:
        self._state = state
        self._shown: Sequence[bool] = ()

    def clear(self) -> None:
        """The nodes stay, empty, as removing and adding them takes longer than reading the next patient."""
        for node in map(self._state.node, [*self._state.roles("outline"), *self._state.roles("names"), *_ROLES_IN_3D]):
            if node and node.IsA(_MODEL):
                set_surface(node, slabs([], capped=False))
            elif node:
                markups.set_points(node, np.empty((0, 3)))

    def shown_in(self, pane: Pane) -> list[Node | None]:
        names = self._state.roles("names") if pane in (panes.T2, panes.OVERVIEW) else []
        return list(map(self._state.node, [*self._state.roles("outline"), *names] if pane.is_slice else _ROLES_IN_3D))

    def show_patient(self, patient: Patient) -> None:
        self._add("gland3d", "Gland", smooth_surface(patient.result.gland), WHITE).SetOpacity(0.2)
        self.show_findings(patient)

    def show_findings(self, patient: Patient) -> None:
        """What depends on the verdicts and the rule. Foci are slabs, so that a block without a section stays empty."""
        for layer in (layer for layer in patient.layers if layer.name == "cancer"):
            lesions = [each.lesion for each in patient.findings if each.counted and each.lesion.on_mri == layer.on_mri]
            parts = [
                (
                    slab.level if layer.on_mri else block_of(patient.result, slab.level),
                    _drawn(patient, layer, slab.region),
                )
                for lesion in lesions
                for slab in lesion.slabs
            ]
            role = "lesions3d" if layer.on_mri else "foci3d"
            display = self._add(role, f"{layer.title} in 3D", slabs(parts, capped=True), layer.colour)
            display.SetOpacity(1 if layer.on_mri else 0.6)
        across = np.array([patient.home_span_mm / 2, 0, 0])
        doubt = "" if all(section.side_is_certain for section in patient.result.kept_sections) else "?"
        sides = [patient.gland_centre_lps - across, patient.gland_centre_lps + across]
        self._write("sides", "Patient's sides", sides, [f"R{doubt}", f"L{doubt}"], WHITE, 4.5)

    def show_cut(self, patient: Patient, cut: Cut) -> None:
        """Only the level on screen has outlines, so that none of a neighbour's can show on it."""
        box_mm = np.full(2, patient.home_span_mm)
        places = name_places(patient.findings, cut.level, patient.home_mm, box_mm, _LETTER_SHARE)
        for number, layer in enumerate(patient.layers):
            region = _drawn(patient, layer, layer.region_at(patient.result, cut))
            rings = shapely.get_rings(parts_of(region))
            self._outline(f"outline{number}", layer, cut, rings, int(np.ceil(layer.width_px - 0.3)))
            if layer.name == "cancer":
                self._name(number, layer, cut, [each for each in places if each.lesion.on_mri == layer.on_mri], patient)
        self.show_outlines(self._shown)

    def show_outlines(self, shown: Sequence[bool]) -> None:
        """One flag for each of the patient's layers."""
        self._shown = shown
        for number, visible in enumerate(shown):
            for node in filter(None, map(self._state.node, (f"outline{number}", *_name_roles(number)))):
                node.GetDisplayNode().SetVisibility(visible)

    def _outline(self, role: str, layer: Layer, cut: Cut, paths: Iterable[shapely.Geometry], width_px: int) -> None:
        """Projected, since Slicer would cut walls again in every view at each move."""
        display = self._add(role, layer.title, lines(cut.plane, paths), layer.colour)
        display.SetSliceDisplayModeToProjection()
        display.SetVisibility2D(True)
        display.SetSliceIntersectionThickness(width_px)

    def _name(self, number: int, layer: Layer, cut: Cut, places: Sequence[NamePlace], patient: Patient) -> None:
        words_role, lines_role = _name_roles(number)
        # Slicer writes a label above and to the right of its point.
        to_corner_mm = _LETTER_SHARE * patient.home_span_mm * np.array([-0.7, 0.6])
        corners = [cut.plane.to_lps(each.centre_mm + to_corner_mm) for each in places]
        names = [each.lesion.id for each in places]
        display = self._write(words_role, "Lesion names", corners, names, layer.colour, 3.2)
        display.GetTextProperty().SetBackgroundColor(0, 0, 0)
        display.GetTextProperty().SetBackgroundOpacity(0.7)
        self._outline(lines_role, layer, cut, [shapely.LineString(each.leader_mm) for each in places], 1)

    def _add(self, role: str, name: str, surface: Any, colour: str) -> Node:
        """Gives the model's display node."""
        node = self._state.own_node(role, _MODEL, f"Review: {name}", hidden=True)
        node.SetName(f"Review: {name}")
        set_surface(node, surface)
        display = node.GetDisplayNode()
        display.SetColor(*rgb_fractions(colour))
        display.SetAmbient(0.25)
        return display

    def _write(self, role: str, name: str, places_lps: Any, words: list[str], colour: str, size: float) -> Node:
        """Gives the point list's display node."""
        node = self._state.own_node(role, markups.POINTS, f"Review: {name}", hidden=True)
        markups.write_words(node, np.array(places_lps), words, rgb_fractions(colour), size)
        return node.GetDisplayNode()


def _name_roles(number: int) -> tuple[str, str]:
    return f"names{number}", f"namesLines{number}"


def _drawn(patient: Patient, layer: Layer, region: Region) -> Region:
    return shapely.make_valid(without_steps(region, patient.result.stack.pixel_mm.min())) if layer.on_mri else region
