"""Registering, judging, saving and exporting."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from prosregnet.errors import InputError
from prosregnet.io.volumes.sources import VolumeSource, is_dicom
from prosregnet.results.cohort_summary import INDEX_FILE
from prosregnet.results.histology import HistologyResult
from prosregnet.results.verdicts import Verdict, Verdicts
from prosregnet.scene.histology.case_request import case_request
from prosregnet.scene.histology.presenters.sections import adopt_estimates
from prosregnet.scene.histology.session import Session
from prosregnet.worker.messages.histology import Export, Register, RegisterCohort, Registered, SaveResult
from prosregnet.worker.wire import Answer, Job


class ResultPresenter:
    def __init__(self, session: Session) -> None:
        self._session = session

    def register(self, then: Callable[[], None] = lambda: None) -> None:
        session, draft = self._session, self._session.draft
        folder = session.jobs.new_folder()
        request = case_request(session, folder)
        # The user may edit segments in other modules meanwhile; the result must then show as out of date.
        sent_mri, sent = session.mri, [session.bases.of_registration(section) for section in draft.sections]

        def show(answer: Registered) -> None:
            is_first = session.result is None
            session.take_result(result := HistologyResult.load(folder / "result"))
            session.result_nodes.load(result, answer)
            session.mri = sent_mri
            unedited = [
                basis == session.bases.of_registration(each) for each, basis in zip(draft.sections, sent, strict=True)
            ]
            records = [result.section(section.id).record for section in draft.sections]
            adopt_estimates(session, records, result.record.cutting.normal_lps if result.record.cutting else None)
            for section, basis, is_unedited in zip(draft.sections, sent, unedited, strict=True):
                section.registered_basis = session.bases.of_registration(section) if is_unedited else basis
                section.registered_corrections = list(session.valid_corrections(section))
            draft.result_basis = session.bases.of_result()
            session.survey_mri()
            for section in draft.sections:
                session.drawing.redraw(section)
            session.reframe |= is_first or any(record.estimated for record in result.record.sections)
            session.changed()
            then()

        job = Register(request, folder / "result", draft.method, draft.device, draft.output_pixel_um)
        session.jobs.run(job, show, title="Starting the registration")

    def toggle_verdict(self, verdict: Literal["accepted", "rejected"]) -> None:
        """Giving a verdict that already stands takes it back."""
        session = self._session
        section = session.chosen_section()
        if not (session.views.are_on_screen and session.is_in_view(session.level_of(section))):
            session.reframe = True
            session.changed()
            raise InputError(f"The views showed another slice than that of {section.id}. Look at it, then judge.")
        stands = section.verdict == verdict and not session.verdict_of(section).out_of_date
        section.verdict, section.verdict_basis = None if stands else verdict, session.bases.of_verdict(section)
        section.saved_verdict = Verdict()
        session.drawing.count_labels(section)
        session.changed()

    def set_note(self, note: str) -> None:
        self._session.chosen_section().note = note
        self._session.changed()

    def save(self, out: Path) -> None:
        session, draft = self._session, self._session.draft

        def saved(verdicts: Verdicts) -> None:
            draft.saved_to, draft.saved_verdicts, draft.note = out, verdicts, verdicts.note
            for section in draft.sections:
                verdict = verdicts.of(section.id)
                section.note = verdict.note
                if (verdict.verdict, verdict.side) != (section.verdict, section.saved_verdict.side):
                    # Someone judged it in that folder, on an earlier result.
                    section.verdict, section.verdict_basis, section.saved_verdict = verdict.verdict, "", verdict
                    session.drawing.count_labels(section)
            session.status.show_message(f"Saved the result in {out}.")
            session.changed()

        last_saved = draft.saved_verdicts if draft.saved_to == out else Verdicts()
        self._on_current_result(lambda folder, verdicts: SaveResult(folder, verdicts, out, last_saved), saved)

    @property
    def knows_dicom_series(self) -> bool:
        result = self._session.result
        return result is not None and is_dicom(result.record.mri.path)

    def export(self, format: str, out: Path, dicom: VolumeSource | None = None) -> None:
        self._on_current_result(
            lambda folder, verdicts: Export(folder, verdicts, out, format, dicom),
            lambda lines: self._session.status.show_message("\n".join(lines)),
        )

    def register_cohort(self, folder: Path, out: Path, on_done: Callable[[Path], None]) -> None:
        session = self._session

        def done(_: None) -> None:
            session.status.show_message(f"Done. {out / INDEX_FILE} tells how each case fared.")
            on_done(out / INDEX_FILE)

        job = RegisterCohort(folder, out, session.draft.method, session.draft.device)
        session.jobs.run(job, done, title="Finding the cases")

    def _on_current_result(
        self, job: Callable[[Path, Verdicts], Job[Answer]], on_done: Callable[[Answer], None]
    ) -> None:
        """Corrections and confirmations are first worked into the result. What no one has seen is never saved."""
        session = self._session
        session.survey_mri()
        session.changed()
        if unseen := [section.id for section in session.draft.sections if not session.is_registered(section)]:
            raise InputError(f"The result is out of date for {', '.join(unseen)}. Press Register, and look it over.")

        def run() -> None:
            assert session.result is not None
            session.jobs.run(job(session.result.folder, session.verdicts()), on_done, title="Writing")

        if session.draft.result_basis == session.bases.of_result():
            run()
        else:
            self.register(then=run)
