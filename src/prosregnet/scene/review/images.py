"""The images of a review in their views, and where those views look."""

from dataclasses import dataclass

import numpy as np
import slicer

from prosregnet.findings.review_views import section_on
from prosregnet.geometry.affine import Array, affine_from
from prosregnet.geometry.planes import SlicePlane
from prosregnet.io.volumes.volume import Volume
from prosregnet.results.badges import badge_of
from prosregnet.results.measure_names import key_title
from prosregnet.scene import views, volumes
from prosregnet.scene.frames import ras_from_lps
from prosregnet.scene.review import panes
from prosregnet.scene.review.patient import Patient
from prosregnet.scene.state import SceneState
from prosregnet.scene.views import SliceView

_ROLES = ("t2", "series", "section", "detail")


@dataclass(frozen=True)
class Window:
    """A rectangle of pixels on a slice. `corner_mm` is the centre of the top left one."""

    corner_mm: Array
    pixel_mm: float
    size: tuple[int, int]

    def covers(self, other: "Window") -> bool:
        return bool((self.corner_mm <= other.corner_mm).all() and (self._far_mm >= other._far_mm).all())

    @property
    def _far_mm(self) -> Array:
        far: Array = self.corner_mm + self.pixel_mm * (np.array(self.size) - 1)
        return far


class Images:
    """Only the section on screen is in the scene, so that no view can blend it with its neighbour."""

    def __init__(self, state: SceneState) -> None:
        self._state = state
        self.opacity = 0.5
        self.series_name = ""
        self._showing_detail = False

    def lay_out(self) -> None:
        views.show_layout(panes.LAYOUT_ID, panes.ROWS)
        views.link(panes.LINKED)
        for pane in panes.SLICES:
            node = SliceView(pane).node
            node.SetRulerType(node.RulerTypeThin)

    def clear(self) -> None:
        for role in _ROLES:
            self._state.remove_node(role)
        views.clear_marks()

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

    def show_slice(self, patient: Patient, mri_slice: int) -> None:
        """Put up the slice's section, and move every view onto the slice without panning it."""
        result, self._showing_detail = patient.result, False
        section, plane = section_on(result, mri_slice), result.stack.plane(mri_slice)
        if section:
            self._fill_colour("section", *section.slice_of(result.histology), plane, result.stack.thickness_mm)
        else:
            self._state.remove_node("section")
        for pane in panes.SLICES:
            SliceView(pane).node.JumpSliceByOffsetting(*ras_from_lps(plane.to_lps(patient.home_mm)))
        self.compose()
        self.write_captions(patient, mri_slice)

    def fill_detail(self, picture: Array, window: Window, plane: SlicePlane, thickness_mm: float) -> None:
        self._fill_colour(
            "detail", picture, affine_from(np.eye(2) * window.pixel_mm, window.corner_mm), plane, thickness_mm
        )

    def use_detail(self, wanted: bool) -> None:
        if wanted != self._showing_detail:
            self._showing_detail = wanted
            self.compose()

    def compose(self) -> None:
        t2, series, section, detail = map(self._state.node, _ROLES)
        sharpest = detail if self._showing_detail else section
        SliceView(panes.T2).show(t2)
        SliceView(panes.SERIES).show(series)
        SliceView(panes.HISTOLOGY).show(sharpest)
        SliceView(panes.OVERLAY).show(t2, sharpest, self.opacity)
        SliceView(panes.OVERVIEW).show(t2, section, 1.0)

    def write_captions(self, patient: Patient, mri_slice: int) -> None:
        section = section_on(patient.result, mri_slice)
        flag = badge_of(section).flag
        place = section.id if section else f"MRI slice {mri_slice}, no section"
        titles = {
            panes.T2: "T2",
            panes.SERIES: key_title(self.series_name) or "No other series",
            panes.HISTOLOGY: "Histology" if section else "Histology unknown",
            panes.OVERLAY: "Overlay",
            panes.OVERVIEW: patient.result.record.id,
        }
        doubtful = section is not None and not section.record.side_confirmed
        for pane, title in titles.items():
            SliceView(pane).mark(
                f"{title}: {place}" + (f"\n{flag.upper()}" if flag else ""),
                sides_unconfirmed=doubtful and pane not in (panes.T2, panes.SERIES),
                warning=bool(flag),
            )

    def look_at(self, patient: Patient, mri_slice: int, centre_mm: Array, span_mm: float) -> None:
        """Aim the linked views, and fit the overview, as radiologists view a slice however the MRI is stored."""
        plane = patient.result.stack.plane(mri_slice)
        right, down = plane.plane_to_lps[:3, 0], plane.plane_to_lps[:3, 1]
        for pane in panes.SLICES:
            centre, span = (centre_mm, span_mm) if pane in panes.LINKED else (patient.home_mm, patient.home_span_mm)
            SliceView(pane).look_at(plane.to_lps(centre), right_lps=right, down_lps=down, span_mm=span)

    def faces(self, pane: views.Pane, plane: SlicePlane) -> bool:
        """False once the user has turned the view, say to sagittal, where scrolling picks no slice."""
        normal_ras = slicer.util.arrayFromVTKMatrix(SliceView(pane).node.GetSliceToRAS())[:3, 2]
        return bool(abs(normal_ras @ ras_from_lps(plane.plane_to_lps[:3, 2])) > 0.999)

    def visible_window(self, plane: SlicePlane) -> Window:
        """What the histology view shows, a screen pixel to a pixel."""
        view = SliceView(panes.HISTOLOGY)
        width, height, _ = view.node.GetDimensions()
        pixel_mm = view.node.GetFieldOfView()[0] / width
        return Window(
            plane.from_lps(view.centre_lps) - pixel_mm * np.array([width, height]) / 2, pixel_mm, (width, height)
        )

    def _fill_grey(self, role: str, name: str, volume: Volume, patient: Patient) -> None:
        node = self._state.own_node(role, volumes.SCALAR, f"Review: {name}")
        volumes.update_volume_node(node, volume)
        volumes.window_for_gland(node, volume.array[patient.result.gland.array > 0])

    def _fill_colour(
        self, role: str, picture: Array, pixel_to_plane: Array, plane: SlicePlane, thickness_mm: float
    ) -> None:
        voxel_to_plane = affine_from(np.diag([*np.diag(pixel_to_plane)[:2], thickness_mm]), [*pixel_to_plane[:2, 2], 0])
        node = self._state.own_node(role, volumes.COLOUR, f"Review: {role}")
        volume = volumes.picture_volume(volumes.clear_where_black(picture), plane.plane_to_lps @ voxel_to_plane)
        volumes.update_volume_node(node, volume)
