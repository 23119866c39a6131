"""What the module's presenters share: the draft, its nodes, the result, and which parts are out of date."""

from collections.abc import Callable
from typing import Any

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.affine import apply_affine
from prosregnet.histology.case.model import Correction
from prosregnet.results.histology import HistologyResult
from prosregnet.results.histology_record import SectionRecord
from prosregnet.results.verdicts import Verdict, Verdicts
from prosregnet.scene.histology import mri_nodes
from prosregnet.scene.histology.draft import Draft, DraftSection, fingerprint
from prosregnet.scene.histology.mri_nodes import MriSurvey
from prosregnet.scene.histology.result_nodes import ResultNodes
from prosregnet.scene.histology.section_nodes import SectionNodes
from prosregnet.scene.jobs import Jobs
from prosregnet.scene.state import SceneState


class Session:
    def __init__(self, state: SceneState, jobs: Jobs) -> None:
        self.state, self.jobs, self.status = state, jobs, jobs.status
        self.section_nodes, self.result_nodes = SectionNodes(state), ResultNodes(state)
        self.listeners: list[Callable[[], None]] = []
        self.draft = Draft()
        self.mri: MriSurvey | None = None
        self.result: HistologyResult | None = None
        self.reframe = True
        """Asks the views to go to the chosen section at the next change, and not to keep the user's zoom."""

    def forget(self) -> None:
        self.draft, self.mri, self.result, self.reframe = Draft(), None, None, True

    def restore(self) -> None:
        self.draft = Draft.model_validate(self.state.read())
        self.result = self.result_nodes.unpack(self.jobs.new_folder())

    def changed(self) -> None:
        self.state.write(self.draft.model_dump(mode="json"))
        for listener in self.listeners:
            listener()

    def survey_mri(self) -> None:
        """Look at the MRI's nodes again, which other modules may have edited, moved or deleted."""
        self.mri = mri = mri_nodes.survey(self.state, self.draft)
        if mri is None:
            return
        mri_nodes.window_t2(self.state, mri)
        draft, index_to_lps = self.draft, mri.stack.grid.index_to_lps
        if draft.t2_voxels == mri.t2_voxels:
            if not np.allclose(draft.t2_index_to_lps, index_to_lps, rtol=0, atol=1e-4):
                self._move_pairings(index_to_lps @ np.linalg.inv(draft.t2_index_to_lps))
        elif draft.t2_voxels:
            for section in draft.sections:
                section.entry.mri_slice, section.entry.slice_confirmed = None, False
        draft.t2_voxels, draft.t2_index_to_lps = mri.t2_voxels, index_to_lps.tolist()

    def _move_pairings(self, move: Any) -> None:
        """A section stays with its anatomy when a parent transform moves the T2."""
        for section in self.draft.sections:
            if section.entry.mri_position_lps is not None:
                section.entry.mri_position_lps = tuple(apply_affine(move, section.entry.mri_position_lps).tolist())
            for pairs in (section.entry.corrections, *section.earlier_corrections):
                pairs[:] = [
                    Correction(section_xy=pair.section_xy, mri_lps=apply_affine(move, pair.mri_lps).tolist())
                    for pair in pairs
                ]

    @property
    def current(self) -> DraftSection | None:
        sections = self.draft.sections
        return sections[min(self.draft.current, len(sections) - 1)] if sections else None

    def chosen_section(self) -> DraftSection:
        if self.current is None:
            raise InputError("Add a section first.")
        return self.current

    def slice_of(self, section: DraftSection) -> int | None:
        """In the order of the T2's node."""
        position = section.entry.mri_position_lps
        return None if position is None or self.mri is None else self.mri.stack.index_at(position)

    def slice_number(self, index: int) -> int:
        """A slice as the case file, the result and their messages count it."""
        assert self.mri is not None
        t2 = self.draft.mri[mri_nodes.T2]
        from_file = t2.origin and t2.origin.fingerprint == self.mri.fingerprints[mri_nodes.T2]
        is_reversed = from_file and t2.origin and t2.origin.ascends != self.mri.stack.ascends
        return self.mri.stack.count - 1 - index if is_reversed else index

    def record_of(self, section: DraftSection) -> SectionRecord | None:
        records = self.result.record.sections if self.result and section.registered_basis else []
        return next((record for record in records if record.id == section.id), None)

    def corrections_basis(self, section: DraftSection) -> str:
        """Its image, flip, tissue, slice and the gland on that slice."""
        index = self.slice_of(section)
        on_mri = () if self.mri is None or index is None else (self.mri.t2_voxels, index, self.mri.gland_on(index))
        outlines = self.section_nodes.current_outlines(section).values()
        tissue = [outline.fingerprint for outline in outlines if outline.kind == "mask"]
        return fingerprint(section.picture_fingerprint, section.entry.flip, tissue, *on_mri)

    def registration_basis(self, section: DraftSection) -> str:
        """All that decides where its labels land, but for its corrections."""
        outlines = self.section_nodes.current_outlines(section).values()
        return fingerprint(
            self.corrections_basis(section),
            self.mri and self.mri.fingerprints[mri_nodes.T2],
            section.entry.rotation_deg,
            sorted((outline.kind, outline.name, outline.fingerprint) for outline in outlines if outline.fingerprint),
            [stain.model_dump_json() for stain in section.entry.stains],
            sorted(self.draft.classes.items()),
            self.draft.method,
        )

    def verdict_basis(self, section: DraftSection) -> str:
        return fingerprint(self.registration_basis(section), _as_numbers(self.valid_corrections(section)))

    def result_basis(self) -> str:
        """All that a result folder follows from, but for the verdicts."""
        sections = [
            (
                each.id,
                self.verdict_basis(each),
                each.entry.side_confirmed,
                each.entry.slice_confirmed,
                each.entry.pixel_size_um,
            )
            for each in self.draft.sections
        ]
        fingerprints = sorted(self.mri.fingerprints.items()) if self.mri else []
        return fingerprint(sections, fingerprints, self.draft.id, self.draft.output_pixel_um)

    def is_registered(self, section: DraftSection) -> bool:
        """Whether the result shows this section as it is now."""
        return self.record_of(section) is not None and section.registered_basis == self.registration_basis(section)

    def has_stale_corrections(self, section: DraftSection) -> bool:
        return bool(section.entry.corrections) and section.corrections_basis != self.corrections_basis(section)

    def valid_corrections(self, section: DraftSection) -> list[Correction]:
        """Those that are out of date are kept, but bend nothing."""
        return [] if self.has_stale_corrections(section) else section.entry.corrections

    def verdict_of(self, section: DraftSection) -> Verdict:
        is_stale = section.verdict is not None and section.verdict_basis != self.verdict_basis(section)
        return Verdict(verdict=section.verdict, note=section.note, out_of_date=is_stale)

    def verdicts(self) -> Verdicts:
        return Verdicts(note=self.draft.note, sections={each.id: self.verdict_of(each) for each in self.draft.sections})

    def redraw(
        self,
        section: DraftSection,
        corrections: list[Correction] | None = None,
        on_refused: Callable[[str], None] | None = None,
    ) -> None:
        """Bring a section's overlay, labels and grid up to date, or show it through corrections on trial."""
        result, record = self.result, self.record_of(section)
        if result is None or record is None:
            return
        if corrections is None:
            is_current = self.is_registered(section)
            corrections = self.valid_corrections(section) if is_current else section.registered_corrections
        as_registered = corrections == section.registered_corrections

        def show(drawn: dict[str, Any]) -> None:
            if self.result is not result or section not in self.draft.sections:
                return
            if "refused" in drawn:
                (on_refused or self.status.show_error)(drawn["refused"])
                return
            is_new_grid = self.state.node(f"grid-{section.key}") is None
            self.result_nodes.draw(result, record, drawn, counts=section.verdict != "rejected")
            self.result_nodes.draw_grid(section.key, result, section.id, drawn["grid_edges_mm"])
            if is_new_grid:
                self.changed()

        arguments = {
            "folder": result.folder,
            "section_id": section.id,
            "corrections": None if as_registered else [pair.model_dump() for pair in corrections],
            "picture": None if as_registered else self.section_nodes.picture(section),
        }
        self.jobs.run_live("histology_redraw.redraw", arguments, show, key=f"redraw-{section.key}")


def _as_numbers(corrections: list[Correction]) -> list[tuple[float, ...]]:
    return [(*pair.section_xy, *pair.mri_lps) for pair in corrections]
