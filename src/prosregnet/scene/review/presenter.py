"""What the TumorBoardReview panel does."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike

from prosregnet.errors import InputError
from prosregnet.findings.detection import Finding, OverlapRule
from prosregnet.findings.review_views import opening_slice, section_on, slices_to_review
from prosregnet.results.histology import SectionResult
from prosregnet.scene.jobs import Jobs
from prosregnet.scene.review import panes
from prosregnet.scene.review.deep_zoom import DeepZoom
from prosregnet.scene.review.images import Images
from prosregnet.scene.review.models import Models
from prosregnet.scene.review.patient import Patient
from prosregnet.scene.review.worklist import Entry, entry_for
from prosregnet.scene.state import SceneState
from prosregnet.scene.views.layouts import Pane
from prosregnet.scene.views.module_views import ModuleViews
from prosregnet.worker.messages.review import FindResults, WriteDemo, WriteReport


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
        self.mri_slice = 0
        self.rule = OverlapRule()
        self._models = Models(state)
        self.images = Images(state, views, self._models)
        self.zoom = DeepZoom(jobs, self.images, view.show_zoom_problem)

    @property
    def section(self) -> SectionResult | None:
        return section_on(self.patient.result, self.mri_slice) if self.patient else None

    @property
    def findings(self) -> list[Finding]:
        """The rows of the lesion table."""
        return [each for each in self.patient.findings if each.status(self.rule)] if self.patient else []

    def restore(self) -> None:
        saved = self._state.read()
        self.worklist = [entry_for(Path(folder)) for folder in saved.get("worklist", [])]
        self.rule = OverlapRule(**saved.get("rule", {}))
        self.zoom.slide_folders = [Path(folder) for folder in saved.get("slide_folders", [])]
        self.row, self.mri_slice = saved.get("row", -1), saved.get("mri_slice", 0)
        self._view.show_patient()

    def enter(self) -> None:
        if self.patient and not self.patient.is_stale:
            self.images.compose()
        elif self.row >= 0:
            self.open(self.row, self.mri_slice)

    def forget(self) -> None:
        self.images.forget()
        self.worklist, self.row, self.patient = [], -1, None
        self.zoom.turn_to(None, None)
        self._view.show_patient()

    def add_results(self, folder: Path) -> None:
        self._jobs.run(FindResults(folder), self._add, title="Looking for results")

    def add_demo(self) -> None:
        self._jobs.run(WriteDemo(self._jobs.demo_folder / "board"), self._add, title="Making the demo")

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
            if mri_slice is None or mri_slice >= patient.result.stack.count:
                mri_slice = opening_slice(patient.result, patient.findings)
            self.patient, self.mri_slice = patient, mri_slice
            self.fit()
            self._point_at(patient, patient.findings[0].key_point_mm if patient.findings else patient.home_mm)
            if patient.report_is_behind:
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
        if self.patient:
            stops = slices_to_review(self.patient.result, self.patient.findings)[::count]
            direction = count if self.patient.result.stack.ascends else -count
            if ahead := [stop for stop in stops if (stop - self.mri_slice) * direction > 0]:
                self._go_to(self.patient, ahead[0])

    def go_to_lesion(self, row: int) -> None:
        finding, patient = self.findings[row], self.patient
        assert patient is not None
        span_mm = float(np.clip(3 * finding.lesion.length_mm, patient.home_span_mm / 2, patient.home_span_mm))
        self._go_to(patient, finding.key_slice, (finding.key_point_mm, span_mm))
        self._point_at(patient, finding.key_point_mm)

    def fit(self) -> None:
        if self.patient:
            self._go_to(self.patient, self.mri_slice, (self.patient.home_mm, self.patient.home_span_mm))

    def judge(self, verdict: Literal["accepted", "rejected"] | None) -> None:
        patient, section = self.patient, self.section
        if patient is None or section is None:
            return
        self._view.save_notes()
        try:
            if patient.is_stale:
                self.open(self.row, self.mri_slice)
                raise InputError("This result changed after it was opened, and has been read again. Look, then judge.")
            patient.judge(section.id, verdict)
        finally:
            self._view.show_slice()
        self.worklist[self.row] = entry_for(patient.folder)
        self._models.show_findings(patient)
        self.images.compose()
        self._view.show_findings()
        self.write_report(patient)

    def save_note(self, patient: Patient, section_id: str | None, note: str) -> None:
        patient.save_note(section_id, note)
        self.write_report(patient)

    def set_rule(self, rule: OverlapRule) -> None:
        self.rule = rule
        self._remember()
        self._view.show_findings()

    def write_report(self, patient: Patient, on_written: Callable[[Path], None] = lambda path: None) -> None:
        self._jobs.run_live(WriteReport(patient.folder, self.rule), on_written, key=str(patient.folder))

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

    def look_for_slides_in(self, folder: Path) -> None:
        self.zoom.slide_folders.append(folder)
        if self.patient:
            self._go_to(self.patient, self.mri_slice)

    def _add(self, folders: list[Path]) -> None:
        known = [entry.folder for entry in self.worklist]
        self.worklist += [entry_for(folder) for folder in folders if folder not in known]
        self._remember()
        self._view.show_findings()
        if self.patient is None:
            self.open([entry.folder for entry in self.worklist].index(folders[0]))

    def _close(self) -> None:
        """Leave nothing of one patient to be seen under the name of the next."""
        self._view.save_notes()
        self.patient = None
        self.zoom.turn_to(None, None)
        self.images.clear()
        self._models.clear()

    def _point_at(self, patient: Patient, plane_mm: ArrayLike) -> None:
        self._views.point_at(patient.result.stack.plane(self.mri_slice).to_lps(plane_mm))

    def _view_moved(self, pane: Pane) -> None:
        if self.patient is None:
            return
        stack, aim = self.patient.result.stack, self._views.aim(pane)
        if not aim.faces(stack.plane(self.mri_slice)):  # Scrolling then picks no slice.
            return
        mri_slice = min(max(stack.index_at(aim.centre_lps), 0), stack.count - 1)
        if mri_slice != self.mri_slice:
            self._go_to(self.patient, mri_slice)
        elif pane in panes.LINKED:
            self.zoom.follow_view()

    def _go_to(self, patient: Patient, mri_slice: int, square_mm: tuple[Any, float] | None = None) -> None:
        self._view.save_notes()
        self.mri_slice = mri_slice
        if square_mm:
            self.images.look_at(patient, mri_slice, *square_mm)
        self.images.show_slice(patient, mri_slice)
        self.zoom.turn_to(patient, self.section)
        self.zoom.follow_view()
        self._remember()
        self._view.show_slice()

    def _remember(self) -> None:
        self._state.write(
            {
                "worklist": [str(entry.folder) for entry in self.worklist],
                "row": self.row,
                "mri_slice": self.mri_slice,
                "rule": asdict(self.rule),
                "slide_folders": [str(folder) for folder in self.zoom.slide_folders],
            }
        )
