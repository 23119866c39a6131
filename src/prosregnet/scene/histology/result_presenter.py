"""Registering, judging, saving and exporting."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from prosregnet.errors import InputError
from prosregnet.io.volumes.sources import is_dicom
from prosregnet.results.cohort_summary import INDEX_FILE
from prosregnet.results.histology import HistologyResult
from prosregnet.results.verdicts import Verdicts
from prosregnet.scene.histology import display, mri_nodes
from prosregnet.scene.histology.case_request import case_request
from prosregnet.scene.histology.sections_presenter import adopt_estimate
from prosregnet.scene.histology.session import Session


class ResultPresenter:
    def __init__(self, session: Session) -> None:
        self._session = session

    def register(self, then: Callable[[], None] = lambda: None) -> None:
        session, draft = self._session, self._session.draft
        folder = session.jobs.new_folder()
        request = case_request(session, folder)
        # The user may edit segments in other modules meanwhile; the result must then show as out of date.
        sent_mri, sent = session.mri, [session.registration_basis(section) for section in draft.sections]

        def show(answer: dict[str, Any]) -> None:
            is_first = session.result is None
            session.result = result = HistologyResult.load(folder / "result")
            session.result_nodes.load(result, answer)
            session.mri = sent_mri
            for section, record, basis in zip(draft.sections, result.record.sections, sent, strict=True):
                is_unedited = basis == session.registration_basis(section)
                adopt_estimate(session, section, record.model_dump(), ())
                section.registered_basis = session.registration_basis(section) if is_unedited else basis
                section.registered_corrections = list(session.valid_corrections(section))
            draft.result_basis = session.result_basis()
            session.survey_mri()
            for section in draft.sections:
                session.redraw(section)
            session.reframe |= is_first or any(record.estimated for record in result.record.sections)
            session.changed()
            then()

        options = {"method": draft.method, "device": draft.device, "output_pixel_um": draft.output_pixel_um}
        arguments = request | {"out": folder / "result", "options": options}
        session.jobs.run("histology.register", arguments, show, title="Starting the registration")

    def toggle_verdict(self, verdict: Literal["accepted", "rejected"]) -> None:
        """Giving a verdict that already stands takes it back."""
        session = self._session
        section = session.chosen_section()
        if display.slice_in_view(mri_nodes.require(session.mri)) != session.slice_of(section):
            session.reframe = True
            session.changed()
            raise InputError(f"The views showed another slice than that of {section.id}. Look at it, then judge.")
        stands = section.verdict == verdict and not session.verdict_of(section).out_of_date
        section.verdict, section.verdict_basis = None if stands else verdict, session.verdict_basis(section)
        session.redraw(section)
        session.changed()

    def set_note(self, note: str) -> None:
        self._session.chosen_section().note = note
        self._session.changed()

    def save(self, out: Path) -> None:
        session, draft = self._session, self._session.draft

        def saved(written: dict[str, Any]) -> None:
            verdicts = Verdicts.model_validate(written)
            draft.saved_to, draft.saved_verdicts, draft.note = out, verdicts, verdicts.note
            for section in draft.sections:
                verdict = verdicts.of(section.id)
                section.note = verdict.note
                if verdict.verdict != section.verdict:  # Someone judged it in that folder, on an earlier result.
                    section.verdict, section.verdict_basis = verdict.verdict, ""
                    session.redraw(section)
            session.status.show_message(f"Saved the result in {out}.")
            session.changed()

        last_saved = draft.saved_verdicts if draft.saved_to == out else Verdicts()
        self._on_current_result("histology.save_result", {"out": out, "last_saved": last_saved.model_dump()}, saved)

    @property
    def knows_dicom_series(self) -> bool:
        result = self._session.result
        return result is not None and is_dicom(result.record.mri.path)

    def export(self, format: str, out: Path, dicom_source: dict[str, Any] | None = None) -> None:
        def exported(answer: dict[str, Any]) -> None:
            self._session.status.show_message(
                "\n".join([*(f"Wrote {file}" for file in answer["files"]), *answer["notes"]])
            )

        arguments = {"out": out, "format": format, "source": dicom_source or {}}
        self._on_current_result("histology.export", arguments, exported)

    def register_cohort(self, folder: Path, out: Path, on_done: Callable[[Path], None]) -> None:
        session = self._session

        def done(_: None) -> None:
            session.status.show_message(f"Done. {out / INDEX_FILE} tells how each case fared.")
            on_done(out / INDEX_FILE)

        arguments = {"folder": folder, "out": out, "method": session.draft.method, "device": session.draft.device}
        session.jobs.run("histology.cohort", arguments, done, title="Finding the cases")

    def _on_current_result(self, job: str, arguments: dict[str, Any], on_done: Callable[[Any], None]) -> None:
        """Corrections and confirmations are first worked into the result. What no one has seen is never saved."""
        session = self._session
        session.survey_mri()
        session.changed()
        if unseen := [section.id for section in session.draft.sections if not session.is_registered(section)]:
            raise InputError(f"The result is out of date for {', '.join(unseen)}. Press Register, and look it over.")

        def run() -> None:
            assert session.result is not None
            current = {"folder": session.result.folder, "verdicts": session.verdicts().model_dump()}
            session.jobs.run(job, arguments | current, on_done, title="Writing")

        if session.draft.result_basis == session.result_basis():
            run()
        else:
            self.register(then=run)
