"""Where the board's views are in the open patient: the level, the section and the stain."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

from prosregnet.findings.cuts import Cut
from prosregnet.findings.detection import Finding
from prosregnet.findings.review_views import cut_at, opening_place, stains_of
from prosregnet.results.histology import SectionResult
from prosregnet.scene.jobs import Jobs
from prosregnet.scene.review import panes
from prosregnet.scene.review.deep_zoom import DeepZoom, Subject
from prosregnet.scene.review.images import Images
from prosregnet.scene.review.lesson import Lesson
from prosregnet.scene.review.models import Models
from prosregnet.scene.review.patient import Patient
from prosregnet.scene.views.layouts import Pane
from prosregnet.scene.views.module_views import ModuleViews

_SAME_LEVEL_MM = 0.01


class LevelView(Protocol):
    def show_slice(self) -> None: ...

    def show_zoom_problem(self) -> None: ...

    def save_notes(self) -> None:
        """Hand over what has been typed and not yet saved, as its section or patient is about to leave the screen."""


class Navigator:
    def __init__(
        self, view: LevelView, views: ModuleViews, jobs: Jobs, images: Images, models: Models, lesson: Lesson
    ) -> None:
        self._view, self._views, self._images, self._models, self._lesson = view, views, images, models, lesson
        views.on_moved = self._view_moved
        self.zoom = DeepZoom(jobs, images, view.show_zoom_problem)
        self.on_moved: Callable[[], None] = lambda: None
        self.patient: Patient | None = None
        self.cut: Cut | None = None
        """The level on screen."""
        self.section: SectionResult | None = None
        """The one of its sections that verdicts and notes go to."""
        self.mri_slice: int | None = None
        """The nearest to the last level shown, to come back to."""
        self._wanted_stain = ""

    @property
    def stains(self) -> list[str]:
        """The further stains of the level on screen."""
        sections = self.cut.sections if self.cut else ()
        return list(dict.fromkeys(name for section in sections for name in stains_of(section)))

    @property
    def stain(self) -> str:
        """The one on screen, or nothing for the sections' own slides."""
        return self._wanted_stain if self._wanted_stain in self.stains else ""

    def begin(self, patient: Patient, mri_slice: int | None) -> None:
        """In teaching, neither the level nor the crosshair may give the largest focus away."""
        self.patient = patient
        self._lesson.begin_again()
        stack, stops = patient.result.stack, self._stops(patient)
        findings = [] if self._lesson.is_blind else [each for each in patient.findings if each.counted]
        cut = stops[opening_place(stops, findings)]
        if mri_slice is not None and mri_slice < stack.count and not self._lesson.is_blind:
            plane = stack.plane(mri_slice)
            cut = cut_at(patient.result, stops, plane.to_lps(plane.from_lps(patient.middle_of(cut))))
        self._show_whole(patient, cut)
        self._views.point_at(cut.plane.to_lps(findings[0].key_point_mm if findings else patient.home_mm))

    def resume(self) -> None:
        """Another module may have moved the views meanwhile, as when it jumps to a point."""
        self._images.compose()
        if self.patient and self.cut:
            self._images.scroll_to(self.patient, self.cut)
            self._images.follow_views(self.cut)

    def leave(self) -> None:
        self.patient = self.cut = self.section = None
        self.zoom.turn_to(None)

    def step_slice(self, count: Literal[-1, 1]) -> None:
        """To the next section, or unsampled lesion, towards the base (1) or the apex (-1)."""
        if self.patient and self.cut:
            stops, height_mm = self._stops(self.patient)[::count], self.cut.level.height_mm
            if ahead := [stop for stop in stops if (stop.level.height_mm - height_mm) * count > _SAME_LEVEL_MM]:
                self._go_to(self.patient, ahead[0])

    def go_to_lesion(self, finding: Finding) -> None:
        patient = self.patient
        assert patient is not None
        span_mm = float(np.clip(3 * finding.lesion.length_mm, patient.home_span_mm / 2, patient.home_span_mm))
        point_lps = finding.key_level.plane.to_lps(finding.key_point_mm)
        self._go_to(patient, cut_at(patient.result, patient.cuts, point_lps), (finding.key_point_mm, span_mm))
        self._views.point_at(point_lps)

    def fit(self) -> None:
        if self.patient and self.cut:
            self._show_whole(self.patient, self.cut)

    def choose_section(self, section_id: str) -> None:
        if self.patient:
            self._view.save_notes()
            self.section = self.patient.result.section(section_id)
            self._view.show_slice()

    def choose_stain(self, name: str) -> None:
        """Other levels that have a stain of this name then show it too."""
        self._wanted_stain = name
        if self.patient and self.cut:
            self._go_to(self.patient, self.cut)

    def look_for_slides_in(self, folder: Path) -> None:
        self.zoom.slide_folders.append(folder)
        if self.patient and self.cut:
            self._go_to(self.patient, self.cut)

    def _view_moved(self, pane: Pane) -> None:
        patient, aim = self.patient, self._views.aim(pane)
        if patient is None or self.cut is None:
            return
        if aim.faces(self.cut.plane):  # Otherwise scrolling picks no level.
            cut = cut_at(patient.result, self._stops(patient), aim.centre_lps)
            if not cut.level.is_same(self.cut.level):
                self._go_to(patient, cut)
            elif abs(cut.plane.depth_mm(aim.centre_lps)) > _SAME_LEVEL_MM:  # The MRI must stay on the section's plane.
                self._images.scroll_to(patient, cut)
            elif pane in panes.LINKED:
                self.zoom.follow_view()
        self._images.follow_views(self.cut)

    def _go_to(self, patient: Patient, cut: Cut, square_mm: tuple[Any, float] | None = None) -> None:
        self._view.save_notes()
        if self.section not in cut.sections:
            self.section = next(iter(cut.sections), None)
        self.cut, self.mri_slice = cut, max(patient.result.stack.index_at(patient.middle_of(cut)), 0)
        self.zoom.turn_to(None)
        self._models.show_cut(patient, cut)
        self._images.show_cut(patient, cut, self.stain)
        if square_mm:
            self._images.look_at(patient, cut, *square_mm)
        self._images.scroll_to(patient, cut)
        self._images.follow_views(cut)
        self.zoom.turn_to(None if self._lesson.is_blind else Subject(patient, cut, self.stain))
        self.zoom.follow_view()
        self.on_moved()
        self._view.show_slice()

    def _show_whole(self, patient: Patient, cut: Cut) -> None:
        self._go_to(patient, cut, (patient.home_mm, patient.home_span_mm))
        self._images.frame_gland(patient)

    def _stops(self, patient: Patient) -> list[Cut]:
        return [cut for cut in patient.cuts if cut.sections or not self._lesson.is_blind]
