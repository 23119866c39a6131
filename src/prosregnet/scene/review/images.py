"""The images of a review in their views, and where those views look."""

from dataclasses import dataclass

import numpy as np

from prosregnet.findings.cuts import Cut
from prosregnet.findings.review_views import title_of
from prosregnet.geometry.affine import Array, affine_from
from prosregnet.geometry.levels import Level
from prosregnet.geometry.planes import SlicePlane
from prosregnet.io.volumes.volume import Volume
from prosregnet.results.histology import HistologyResult
from prosregnet.results.showing.badges import badge_of_all
from prosregnet.results.showing.measure_names import key_title
from prosregnet.scene import volumes
from prosregnet.scene.review import panes
from prosregnet.scene.review.lesson import Lesson
from prosregnet.scene.review.models import Models
from prosregnet.scene.review.patient import Patient
from prosregnet.scene.state import SceneState
from prosregnet.scene.views.content import Content, SideLetters
from prosregnet.scene.views.layouts import Layout, Pane
from prosregnet.scene.views.module_views import ModuleViews

_ROLES = ("t2", "series", "section", "detail")


@dataclass(frozen=True)
class Window:
    """A rectangle of pixels on a slice. `corner_mm` is the centre of the top left one."""

    corner_mm: Array
    pixel_mm: float
    size: tuple[int, int]

    @property
    def pixel_to_plane(self) -> Array:
        return affine_from(np.eye(2) * self.pixel_mm, self.corner_mm)

    def covers(self, other: "Window") -> bool:
        return bool((self.corner_mm <= other.corner_mm).all() and (self._far_mm >= other._far_mm).all())

    @property
    def _far_mm(self) -> Array:
        far: Array = self.corner_mm + self.pixel_mm * (np.array(self.size) - 1)
        return far


class Images:
    """Only the section on screen is in the scene, so that no view can blend it with its neighbour."""

    def __init__(self, state: SceneState, views: ModuleViews, models: Models, lesson: Lesson) -> None:
        self._state, self._views, self._models, self._lesson = state, views, models, lesson
        self.opacity = 0.5
        self.series_name = ""
        self._shown: tuple[Patient, Cut] | None = None
        self._showing_detail, self._stain = False, ""
        self._off_level: set[Pane] = set()

    def forget(self) -> None:
        self._shown = None

    def clear(self) -> None:
        self.forget()
        self.compose()
        for role in _ROLES:
            self._state.remove_node(role)

    def show_patient(self, patient: Patient) -> None:
        self._fill_grey("t2", "T2", patient.result.t2, patient)
        self.show_series(patient, self.series_name)

    def show_series(self, patient: Patient, wanted: str) -> None:
        """Show the series of this name, or else the patient's ADC or first series."""
        names = sorted(patient.result.record.mri_series, key=lambda name: (name != wanted, name.casefold() != "adc"))
        self.series_name = names[0] if names else ""
        if names:
            self._fill_grey("series", "series", patient.result.series[self.series_name], patient)
        else:
            self._state.remove_node("series")

    def show_cut(self, patient: Patient, cut: Cut, stain: str) -> None:
        """Put up the level's histology. A further stain's views stay empty until `fill_stain`."""
        self._showing_detail, self._stain = False, stain
        if cut.sections and not stain:
            self._fill_colour("section", *cut.picture, cut.level)
        else:
            self._state.remove_node("section")
        self._shown = patient, cut
        self.compose()

    def scroll_to(self, patient: Patient, cut: Cut) -> None:
        """Without panning. A notch of the wheel then moves by one block."""
        shown = [pane for pane in self._layout.panes if pane.is_slice]
        self._views.scroll_to(shown, patient.middle_of(cut), step_mm=cut.level.thickness_mm)

    def follow_views(self, cut: Cut) -> None:
        """Outlines are projected, so a view that has been turned off their level would draw them on other tissue."""
        if self._views.are_laid_out:
            aims = {pane: self._views.aim(pane) for pane in self._layout.panes if pane.is_slice}
            off = {pane for pane, aim in aims.items() if not (aim.faces(cut.plane) and cut.level.holds(aim.centre_lps))}
            if off != self._off_level:
                self._off_level = off
                self.compose()

    def fill_detail(self, picture: Array, window: Window, level: Level) -> None:
        self._fill_colour("detail", picture, window.pixel_to_plane, level)

    def fill_stain(self, picture: Array, window: Window, level: Level) -> None:
        self._fill_colour("section", picture, window.pixel_to_plane, level)
        self.compose()

    def use_detail(self, wanted: bool) -> None:
        if wanted != self._showing_detail:
            self._showing_detail = wanted
            self.compose()

    def compose(self) -> None:
        """State all that the views show."""
        if self._shown is None:
            empty = Content(caption="No patient", sides=SideLetters.NONE)
            self._views.show(self._layout, dict.fromkeys(panes.SLICES, empty), subject=None)
            return
        patient, cut = self._shown
        is_blind, place = self._lesson.is_blind, place_name(patient.result, cut)
        flag = badge_of_all(cut.sections).flag
        t2, series, picture, detail = map(self._state.node, _ROLES)
        sharpest = detail if self._showing_detail else picture
        layers = {
            panes.T2: ("T2", t2, None, 1.0),
            panes.SERIES: (key_title(self.series_name) or "No other series", series, None, 1.0),
            panes.HISTOLOGY: (
                self._stain or ("Histology" if cut.sections else "Histology unknown"),
                sharpest,
                None,
                1.0,
            ),
            panes.OVERLAY: (f"{self._stain} overlay" if self._stain else "Overlay", t2, sharpest, self.opacity),
            panes.OVERVIEW: (patient.result.record.id, t2, picture, 1.0),
        }
        is_certain = all(section.side_is_certain for section in cut.sections)
        contents = {
            pane: Content(
                background,
                foreground,
                opacity,
                [self._lesson.marks, *([] if is_blind or pane in self._off_level else self._models.shown_in(pane))],
                f"{title}: {place}" + (f"\n{flag.upper()}" if flag else ""),
                warning=bool(flag),
                sides=SideLetters.of(is_certain or pane in (panes.T2, panes.SERIES)),
            )
            for pane, (title, background, foreground, opacity) in layers.items()
        }
        contents[panes.GLAND_3D] = Content(overlays=self._models.shown_in(panes.GLAND_3D))
        self._views.show(self._layout, contents, subject=patient.folder)

    def look_at(self, patient: Patient, cut: Cut, centre_mm: Array, span_mm: float) -> None:
        """Aim the linked views, and fit the overview."""
        shown = self._layout.panes
        self._views.look_at(set(panes.LINKED) & set(shown), cut.plane.to_lps(centre_mm), cut.plane, span_mm)
        self._views.look_at({panes.OVERVIEW} & set(shown), patient.middle_of(cut), cut.plane, patient.home_span_mm)

    def frame_gland(self, patient: Patient) -> None:
        """In 3D, from the front and below, so that the patient's right is on the left, as in the slice views."""
        if panes.GLAND_3D in self._layout.panes:
            offset_lps = patient.home_span_mm * np.array([0, -2.1, -1.1])
            self._views.look_from(panes.GLAND_3D, patient.gland_centre_lps, offset_lps)

    def visible_window(self, plane: SlicePlane) -> Window:
        """What the histology view shows, a screen pixel to a pixel."""
        aim = self._views.aim(panes.HISTOLOGY)
        corner_mm = plane.from_lps(aim.centre_lps) - aim.pixel_mm * np.array(aim.size_px) / 2
        return Window(corner_mm, aim.pixel_mm, aim.size_px)

    @property
    def _layout(self) -> Layout:
        return panes.QUESTION if self._lesson.is_blind else panes.BOARD

    def _fill_grey(self, role: str, name: str, volume: Volume, patient: Patient) -> None:
        node = self._state.own_node(role, volumes.SCALAR, f"Review: {name}", hidden=True)
        volumes.update_volume_node(node, volume)
        volumes.window_for_gland(node, volume.array[patient.result.gland.array > 0])

    def _fill_colour(self, role: str, picture: Array, pixel_to_plane: Array, level: Level) -> None:
        spacing_mm = [*np.diag(pixel_to_plane)[:2], level.thickness_mm]
        voxel_to_lps = level.plane.plane_to_lps @ affine_from(np.diag(spacing_mm), [*pixel_to_plane[:2, 2], 0])
        node = self._state.own_node(role, volumes.COLOUR, f"Review: {role}", hidden=True)
        volumes.update_volume_node(node, volumes.picture_volume(volumes.clear_where_black(picture), voxel_to_lps))


def place_name(result: HistologyResult, cut: Cut) -> str:
    if cut.sections:
        return title_of(result, cut)
    index = cut.level.slice_in(result.stack)
    return "no section" if index is None else f"MRI slice {index}, no section"
