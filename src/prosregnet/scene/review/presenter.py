"""What the TumorBoardReview panel does."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np

from prosregnet.errors import InputError
from prosregnet.findings.cuts import Cut
from prosregnet.findings.detection import Finding
from prosregnet.findings.review_views import cut_at, opening_place, stains_of
from prosregnet.report.page import report_predates_verdicts
from prosregnet.results.histology import SectionResult
from prosregnet.results.rule import OverlapRule
from prosregnet.scene.jobs import Jobs
from prosregnet.scene.review import panes
from prosregnet.scene.review.deep_zoom import DeepZoom, Subject
from prosregnet.scene.review.images import Images
from prosregnet.scene.review.lesson import Lesson
from prosregnet.scene.review.models import Models
from prosregnet.scene.review.patient import Patient
from prosregnet.scene.review.worklist import Entry, entry_for
from prosregnet.scene.state import SceneState
from prosregnet.scene.views.layouts import Pane
from prosregnet.scene.views.module_views import ModuleViews
from prosregnet.worker.messages.review import FindResults, TakeVerdicts, WriteDemo, WriteReport

_SAME_LEVEL_MM = 0.01


class View(Protocol):
    def show_patient(self) -> None:
        """Everything may have changed."""

    def show_findings(self) -> None:
        """The worklist, a verdict or the rule has changed."""

    def show_slice(self) -> None: ...

    def show_zoom_problem(self) -> None: ...

    def save_notes(self) -> None:
        """Hand over what has been typed and not yet saved, as its section or patient is about to leave the screen."""


class ReviewPresenter:
    def __init__(self, view: View, state: SceneState, views: ModuleViews, jobs: Jobs) -> None:
        self._view, self._state, self._views, self._jobs = view, state, views, jobs
        views.on_moved = self._view_moved
        self.worklist: list[Entry] = []
        self.row = -1
        self.patient: Patient | None = None
        """That of `row` in the worklist, unless it could not be opened."""
        self.cut: Cut | None = None
        """The level on screen."""
        self.section: SectionResult | None = None
        """The one of its sections that verdicts and notes go to."""
        self._mri_slice: int | None = None
        self._wanted_stain = ""
        self._models = Models(state)
        self.lesson = Lesson(state)
        self.images = Images(state, views, self._models, self.lesson)
        self.zoom = DeepZoom(jobs, self.images, view.show_zoom_problem)

    @property
    def stains(self) -> list[str]:
        """The further stains of the level on screen."""
        sections = self.cut.sections if self.cut else ()
        return list(dict.fromkeys(name for section in sections for name in stains_of(section)))

    @property
    def stain(self) -> str:
        """The one on screen, or nothing for the sections' own slides."""
        return self._wanted_stain if self._wanted_stain in self.stains else ""

    def restore(self) -> None:
        saved = self._state.read()
        self.worklist = [entry_for(Path(folder)) for folder in saved.get("worklist", [])]
        self.zoom.slide_folders = [Path(folder) for folder in saved.get("slide_folders", [])]
        self.row, self._mri_slice = saved.get("row", -1), saved.get("mri_slice")
        self.lesson.is_on = saved.get("teaching", False)
        self._view.show_patient()

    def enter(self) -> None:
        if self.patient and not self.patient.is_stale:
            self.images.compose()
        elif self.row >= 0:
            self._open_again()

    def forget(self) -> None:
        self.images.forget()
        self.worklist, self.row, self.patient, self.cut, self.section = [], -1, None, None, None
        self.zoom.turn_to(None)
        self._view.show_patient()

    def add_results(self, folder: Path) -> None:
        self._jobs.run(FindResults(folder), self._add, title="Looking for results")

    def add_demo(self) -> None:
        self._jobs.run(WriteDemo(self._jobs.demo_folder / "board"), self._add, title="Making the demo")

    def take_verdicts(self, files: list[Path]) -> None:
        def show(answer: tuple[int, list[str]]) -> None:
            self.worklist = [entry_for(entry.folder) for entry in self.worklist]
            self.enter()
            self._view.show_findings()
            count, problems = answer
            if problems:
                raise InputError(*problems)
            self._jobs.status.show_message(f"Verdicts were taken in for {count} case{'s' * (count != 1)}.")

        self._view.save_notes()
        self._jobs.run(TakeVerdicts(files, [entry.folder for entry in self.worklist]), show, title="Taking in verdicts")

    def remove_patient(self) -> None:
        """Take a row off the worklist. No file is touched."""
        self._close()
        row, self.row = self.row, -1
        del self.worklist[row]
        self._remember()
        self._view.show_patient()
        if self.worklist:
            self.open(min(row, len(self.worklist) - 1))

    def choose(self, row: int) -> None:
        if row != self.row or self.patient is None or self.patient.is_stale:
            self.open(row)

    def open(self, row: int, mri_slice: int | None = None) -> None:
        self._close()
        self.row = row
        if not self._views.are_held:  # A job has answered since the module was left.
            return
        try:
            self.worklist[row] = entry_for(self.worklist[row].folder)
            patient = Patient(self.worklist[row].folder)
            self.images.show_patient(patient)
            self._models.show_patient(patient)
            self.patient = patient
            self._begin(patient, mri_slice)
            if report_predates_verdicts(patient.folder):
                self.write_report(patient)
        except Exception:
            self._close()
            raise
        finally:
            self._view.show_patient()

    def step_patient(self, count: int) -> None:
        if 0 <= self.row + count < len(self.worklist):
            self.open(self.row + count)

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

    def teach(self, is_on: bool) -> None:
        """Also begins the question anew."""
        self.lesson.is_on = is_on
        if self.patient:
            self._begin(self.patient, None)
        self._remember()
        self._view.show_patient()

    def reveal(self) -> None:
        self.lesson.reveal()
        self.fit()
        self._view.show_patient()

    def judge(self, **values: str | None) -> None:
        """Set these keys of the section's `Verdict`."""
        if section := self.section:
            self._change(lambda patient: patient.judge(section.id, **values))

    def set_rule(self, rule: OverlapRule) -> None:
        self._change(lambda patient: patient.set_rule(rule))

    def save_note(self, patient: Patient, section_id: str | None, note: str) -> None:
        patient.save_note(section_id, note)
        self.write_report(patient)

    def write_report(self, patient: Patient, on_written: Callable[[Path], None] = lambda path: None) -> None:
        self._jobs.run_live(WriteReport(patient.folder), on_written, key=str(patient.folder))

    def show_outlines(self, shown: list[bool]) -> None:
        self._models.show_outlines(shown)

    def set_opacity(self, opacity: float) -> None:
        self.images.opacity = opacity
        if self.patient:
            self.images.compose()

    def choose_series(self, name: str) -> None:
        if self.patient:
            self.images.show_series(self.patient, name)
            self.images.compose()

    def choose_stain(self, name: str) -> None:
        """Other levels that have a stain of this name then show it too."""
        self._wanted_stain = name
        if self.patient and self.cut:
            self._go_to(self.patient, self.cut)

    def look_for_slides_in(self, folder: Path) -> None:
        self.zoom.slide_folders.append(folder)
        if self.patient and self.cut:
            self._go_to(self.patient, self.cut)

    def _add(self, folders: list[Path]) -> None:
        known = [entry.folder for entry in self.worklist]
        self.worklist += [entry_for(folder) for folder in folders if folder not in known]
        self._remember()
        self._view.show_findings()
        if self.patient is None:
            self.open([entry.folder for entry in self.worklist].index(folders[0]))

    def _open_again(self) -> None:
        self.open(self.row, self._mri_slice)

    def _begin(self, patient: Patient, mri_slice: int | None) -> None:
        """In teaching, neither the level nor the crosshair may give the largest focus away."""
        self.lesson.begin_again()
        stack, stops = patient.result.stack, self._stops(patient)
        findings = [] if self.lesson.is_blind else [each for each in patient.findings if each.counted]
        cut = stops[opening_place(stops, findings)]
        if mri_slice is not None and mri_slice < stack.count and not self.lesson.is_blind:
            plane = stack.plane(mri_slice)
            cut = cut_at(patient.result, stops, plane.to_lps(plane.from_lps(patient.middle_of(cut))))
        self._show_whole(patient, cut)
        self._views.point_at(cut.plane.to_lps(findings[0].key_point_mm if findings else patient.home_mm))

    def _show_whole(self, patient: Patient, cut: Cut) -> None:
        self._go_to(patient, cut, (patient.home_mm, patient.home_span_mm))
        self.images.frame_gland(patient)

    def _stops(self, patient: Patient) -> list[Cut]:
        return [cut for cut in patient.cuts if cut.sections or not self.lesson.is_blind]

    def _change(self, change: Callable[[Patient], None]) -> None:
        patient, cut = self.patient, self.cut
        if patient is None or cut is None:
            return
        self._view.save_notes()
        try:
            if patient.is_stale:
                self._open_again()
                raise InputError("This result changed after it was opened, and has been read again. Look, then judge.")
            change(patient)
            self.worklist[self.row] = entry_for(patient.folder)
            self._models.show_findings(patient)
            self._models.show_cut(patient, cut)
            self.images.compose()
        finally:
            self._view.show_findings()
            self._view.show_slice()
        self.write_report(patient)

    def _close(self) -> None:
        """Leave nothing of one patient to be seen under the name of the next."""
        self._view.save_notes()
        self.patient = self.cut = self.section = None
        self.zoom.turn_to(None)
        self.lesson.begin_again()
        self.images.clear()
        self._models.clear()

    def _view_moved(self, pane: Pane) -> None:
        patient, aim = self.patient, self._views.aim(pane)
        if patient is None or self.cut is None or not aim.faces(self.cut.plane):  # Scrolling then picks no level.
            return
        cut = cut_at(patient.result, self._stops(patient), aim.centre_lps)
        if not cut.level.is_same(self.cut.level):
            self._go_to(patient, cut)
        elif abs(cut.plane.depth_mm(aim.centre_lps)) > _SAME_LEVEL_MM:  # The MRI must stay on the section's plane.
            self.images.scroll_to(patient, cut)
        elif pane in panes.LINKED:
            self.zoom.follow_view()

    def _go_to(self, patient: Patient, cut: Cut, square_mm: tuple[Any, float] | None = None) -> None:
        self._view.save_notes()
        if self.section not in cut.sections:
            self.section = next(iter(cut.sections), None)
        self.cut, self._mri_slice = cut, max(patient.result.stack.index_at(patient.middle_of(cut)), 0)
        self.zoom.turn_to(None)
        self._models.show_cut(patient, cut)
        self.images.show_cut(patient, cut, self.stain)
        if square_mm:
            self.images.look_at(patient, cut, *square_mm)
        self.images.scroll_to(patient, cut)
        self.zoom.turn_to(None if self.lesson.is_blind else Subject(patient, cut, self.stain))
        self.zoom.follow_view()
        self._remember()
        self._view.show_slice()

    def _remember(self) -> None:
        self._state.write(
            {
                "worklist": [str(entry.folder) for entry in self.worklist],
                "row": self.row,
                "mri_slice": self._mri_slice,
                "teaching": self.lesson.is_on,
                "slide_folders": [str(folder) for folder in self.zoom.slide_folders],
            }
        )
