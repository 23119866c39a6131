"""The tumour board's worklist: opening its patients in turn, and saving what is said of them."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from prosregnet.errors import InputError
from prosregnet.report.page import report_predates_verdicts
from prosregnet.results.rule import OverlapRule
from prosregnet.scene.jobs import Jobs
from prosregnet.scene.review.images import Images
from prosregnet.scene.review.lesson import Lesson
from prosregnet.scene.review.models import Models
from prosregnet.scene.review.navigator import LevelView, Navigator
from prosregnet.scene.review.patient import Patient
from prosregnet.scene.review.worklist import Entry, entry_for
from prosregnet.scene.state import SceneState
from prosregnet.scene.views.module_views import ModuleViews
from prosregnet.worker.messages.review import FindResults, TakeVerdicts, WriteDemo, WriteReport


class View(LevelView, Protocol):
    def show_patient(self) -> None:
        """Everything may have changed."""

    def show_findings(self) -> None:
        """The worklist, a verdict or the rule has changed."""


class ReviewPresenter:
    def __init__(self, view: View, state: SceneState, views: ModuleViews, jobs: Jobs) -> None:
        self._view, self._state, self._views, self._jobs = view, state, views, jobs
        self.worklist: list[Entry] = []
        self.row = -1
        self._models = Models(state)
        self.lesson = Lesson(state)
        self.images = Images(state, views, self._models, self.lesson)
        self.place = Navigator(view, views, jobs, self.images, self._models, self.lesson)
        self.place.on_moved = self._remember

    @property
    def patient(self) -> Patient | None:
        """That of `row` in the worklist, unless it could not be opened."""
        return self.place.patient

    def restore(self) -> None:
        saved = self._state.read()
        self.worklist = [entry_for(Path(folder)) for folder in saved.get("worklist", [])]
        self.place.zoom.slide_folders = [Path(folder) for folder in saved.get("slide_folders", [])]
        self.row, self.place.mri_slice = saved.get("row", -1), saved.get("mri_slice")
        self.lesson.is_on = saved.get("teaching", False)
        self._view.show_patient()

    def enter(self) -> None:
        if self.patient and not self.patient.is_stale:
            self.place.resume()
        elif self.row >= 0:
            self._open_again()

    def forget(self) -> None:
        self.images.forget()
        self.worklist, self.row = [], -1
        self.place.leave()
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
            self.place.begin(patient, mri_slice)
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

    def teach(self, is_on: bool) -> None:
        """Also begins the question anew."""
        self.lesson.is_on = is_on
        if self.patient:
            self.place.begin(self.patient, None)
        self._remember()
        self._view.show_patient()

    def reveal(self) -> None:
        self.lesson.reveal()
        self.place.fit()
        self._view.show_patient()

    def judge(self, **values: str | None) -> None:
        """Set these keys of the section's `Verdict`."""
        if section := self.place.section:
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

    def _add(self, folders: list[Path]) -> None:
        known = [entry.folder for entry in self.worklist]
        self.worklist += [entry_for(folder) for folder in folders if folder not in known]
        self._remember()
        self._view.show_findings()
        if self.patient is None:
            self.open([entry.folder for entry in self.worklist].index(folders[0]))

    def _open_again(self) -> None:
        self.open(self.row, self.place.mri_slice)

    def _change(self, change: Callable[[Patient], None]) -> None:
        patient, cut = self.patient, self.place.cut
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
        self.place.leave()
        self.lesson.begin_again()
        self.images.clear()
        self._models.clear()

    def _remember(self) -> None:
        self._state.write(
            {
                "worklist": [str(entry.folder) for entry in self.worklist],
                "row": self.row,
                "mri_slice": self.place.mri_slice,
                "teaching": self.lesson.is_on,
                "slide_folders": [str(folder) for folder in self.place.zoom.slide_folders],
            }
        )
