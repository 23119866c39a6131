"""Opening, saving and closing a whole case."""

from pathlib import Path

from prosregnet.io.volumes.volume import Volume
from prosregnet.scene.histology import mri_nodes
from prosregnet.scene.histology.case_request import EDITED_KEYS, case_request
from prosregnet.scene.histology.draft import MriInput
from prosregnet.scene.histology.presenters.mri import load_t2, tell_of_found_gland
from prosregnet.scene.histology.presenters.sections import append_section
from prosregnet.scene.histology.session import Question, Session
from prosregnet.worker.messages.histology import SaveCase
from prosregnet.worker.messages.histology_inputs import (
    Ambiguity,
    CaseRead,
    OpenCase,
    OpenDemo,
    OpenFolder,
    OpenStudy,
    pieces_of,
)


class CasePresenter:
    def __init__(self, session: Session) -> None:
        self._session = session

    def open(self, path: Path) -> None:
        self._session.jobs.run(OpenCase(path), self._show, title="Opening the case")

    def open_folder(self, folder: Path, take: tuple[str, ...] = ()) -> None:
        def show(read: CaseRead | Ambiguity) -> None:
            if isinstance(read, CaseRead):
                self._show(read)
                return
            pairs = zip(read.names, read.details, strict=True)
            options = [f"{name} ({details})" if details else name for name, details in pairs]
            prompt = f"In {folder.name}, which is {read.role}?"
            self._session.ask(Question(prompt, options, lambda i: self.open_folder(folder, (*take, read.names[i]))))

        self._session.jobs.run(OpenFolder(folder, take), show, title="Looking through the folder")

    def open_study(self, path: Path) -> None:
        self._session.jobs.run(OpenStudy(path), self._show, title="Opening the study")

    def open_demo(self) -> None:
        self._session.jobs.run(OpenDemo(self._session.jobs.demo_folder), self._show, title="Starting")

    def save(self, path: Path) -> None:
        session = self._session
        request = case_request(session, path.with_name(f"{path.stem}-files"))
        stale = [section.id for section in session.draft.sections if session.has_stale_corrections(section)]
        note = f" The out-of-date corrections of {', '.join(stale)} are not in it." if stale else ""
        session.jobs.run(
            SaveCase(request, path),
            lambda _: session.status.show_message(f"Saved the case as {path}.{note}"),
            title="Saving the case",
        )

    def close(self) -> None:
        """Take all that the module made out of the scene, so that nothing of one patient meets the next."""
        session, earlier = self._session, self._session.draft
        session.jobs.cancel(live_too=True)
        for slot in earlier.mri:
            session.state.set_node(slot, None)
        session.forget()
        session.draft.method, session.draft.device = earlier.method, earlier.device
        session.changed()
        for section in earlier.sections:
            session.section_nodes.remove(section)
            session.state.remove_node(f"grid-{section.key}")
        for slot in earlier.mri:
            session.state.remove_node(f"loaded-{slot}")
        session.state.remove_node(mri_nodes.LOADED_MASKS)
        session.result_nodes.remove()
        for role in session.state.roles("specimen-"):
            session.state.remove_node(role)

    def _show(self, read: CaseRead) -> None:
        self.close()
        session, case = self._session, read.case
        state, draft = session.state, session.draft
        draft.id, draft.classes, draft.cutting = case.id or "", case.classes, case.cutting
        draft.other_keys = case.model_dump(mode="json", exclude=EDITED_KEYS, exclude_defaults=True)
        load_t2(session, read.t2, case.mri)
        grid = read.t2.grid
        mri_nodes.load_slot(state, draft, mri_nodes.GLAND, Volume(read.gland, grid), case.gland)
        for kind, sources, voxels in (
            ("label", case.mri_labels, read.labels),
            ("series", case.mri_series, read.series),
        ):
            for name, source in sources.items():
                slot = mri_nodes.free_slot(kind, name, draft)
                draft.mri[slot] = MriInput(name=name)
                mri_nodes.load_slot(state, draft, slot, Volume(voxels[name], grid), source)
        session.survey_mri()
        for piece, section_read in zip(pieces_of(case), read.sections, strict=True):
            section = append_section(session, piece.entry, section_read)
            section.fragment_of, section.position, section.centre_mm = (
                piece.fragment_of,
                piece.position,
                piece.centre_mm,
            )
            section.corrections_basis = session.bases.of_corrections(section)
        draft.opening_notes = read.notes
        if case.gland is None:
            tell_of_found_gland(session, read.gland_doubts)
        session.reframe = True
        session.changed()
