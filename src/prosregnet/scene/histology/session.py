"""What the module's presenters share: the draft, its nodes, the result, and which parts are out of date."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.affine import apply_affine
from prosregnet.geometry.levels import Level
from prosregnet.geometry.slant import Slant
from prosregnet.histology.case.model import Correction
from prosregnet.results.histology import HistologyResult
from prosregnet.results.histology_record import SectionRecord
from prosregnet.results.reasons import SIDE_CODES, SIDE_UNCONFIRMED, SLICE_UNCONFIRMED, Reason
from prosregnet.results.verdicts import Verdict, Verdicts
from prosregnet.scene.histology import mri_nodes, panes
from prosregnet.scene.histology.bases import Bases
from prosregnet.scene.histology.draft import Draft, DraftSection
from prosregnet.scene.histology.drawing import Drawing
from prosregnet.scene.histology.mri_nodes import MriSurvey
from prosregnet.scene.histology.result_nodes import ResultNodes
from prosregnet.scene.histology.section_nodes import SectionNodes
from prosregnet.scene.jobs import Jobs
from prosregnet.scene.state import SceneState
from prosregnet.scene.views.module_views import ModuleViews

ON_SECTION, ON_MRI = "points-on-section", "points-on-mri"
"""The roles of the two point lists that show the chosen section's corrections."""


@dataclass(frozen=True)
class Question:
    """One of several things that the user has yet to pick."""

    prompt: str
    options: list[str]
    on_pick: Callable[[int], None]


class Session:
    def __init__(self, state: SceneState, views: ModuleViews, jobs: Jobs) -> None:
        self.state, self.views, self.jobs, self.status = state, views, jobs, jobs.status
        self.section_nodes, self.result_nodes = SectionNodes(state), ResultNodes(state)
        self.listeners: list[Callable[[], None]] = []
        self.bases, self.drawing = Bases(self), Drawing(self)
        self.question: Question | None = None
        self.draft = Draft()
        self.mri: MriSurvey | None = None
        self.result: HistologyResult | None = None
        self.shows_specimen = False
        """Whether the views show the specimen as a whole."""
        self.reframe = True
        """Asks the views to go to the chosen section at the next change, and not to keep the user's zoom."""

    def forget(self) -> None:
        self.draft, self.mri, self.question, self.reframe = Draft(), None, None, True
        self.take_result(None)

    def take_result(self, result: HistologyResult | None) -> None:
        self.result = result
        self.drawing.forget()

    def restore(self) -> None:
        self.draft = Draft.model_validate(self.state.read())
        self.result = self.result_nodes.unpack(self.jobs.new_folder())
        self.survey_mri()
        for section in self.draft.sections:
            if section.fragment_of or section.entry.corrections != section.registered_corrections:
                self.drawing.redraw(section)

    def changed(self) -> None:
        self.state.write(self.draft.model_dump(mode="json"))
        for listener in self.listeners:
            listener()

    def ask(self, question: Question) -> None:
        self.question = question
        self.changed()

    def answer(self, question: Question | None, index: int) -> None:
        self.question = None
        self.changed()
        if question:
            question.on_pick(index)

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
        if (cutting := self.draft.cutting) and isinstance(cutting.normal_lps, tuple):
            cutting.normal_lps = tuple((np.linalg.inv(move[:3, :3]).T @ cutting.normal_lps).tolist())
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

    def registered_level(self, section: DraftSection) -> Level | None:
        """Where the result has it, which is out of date once it is paired anew."""
        return self.result.section(section.id).level if self.result and self.record_of(section) else None

    @property
    def slant(self) -> Slant | None:
        """Of a specimen that was cut into blocks. Until it is found, it is that of the MRI's slices."""
        if self.draft.cutting is None or self.mri is None:
            return None
        normal_lps, stack = self.draft.cutting.normal_lps, self.mri.stack
        return Slant.facing(stack, normal_lps) if isinstance(normal_lps, tuple) else Slant(stack, np.zeros(2))

    def level_of(self, section: DraftSection) -> Level | None:
        """Until it is registered, it is shown beside the plane or the MRI slice that it is paired with."""
        if self.is_registered(section):
            return self.registered_level(section)
        position, slant = section.entry.mri_position_lps, self.slant
        if position is None or self.mri is None:
            return None
        if slant and self.draft.cutting:
            return slant.level(float(slant.normal_lps @ position), self.draft.cutting.block_mm)
        return Level.of_slice(self.mri.stack, self.mri.stack.index_at(position))

    def slice_in_view(self) -> int:
        return mri_nodes.require(self.mri).stack.index_at(self.views.aim(panes.MRI).centre_lps)

    def is_in_view(self, level: Level | None) -> bool:
        return level is not None and self.views.are_laid_out and bool(level.holds(self.views.aim(panes.MRI).centre_lps))

    def pieces_with(self, section: DraftSection) -> list[DraftSection]:
        """The section and, if it is a fragment, the others of its cut."""
        cut = section.fragment_of
        return [each for each in self.draft.sections if each is section or (cut and each.fragment_of == cut)]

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

    def is_registered(self, section: DraftSection) -> bool:
        """Whether the result shows this section as it is now."""
        return self.record_of(section) is not None and section.registered_basis == self.bases.of_registration(section)

    def has_stale_corrections(self, section: DraftSection) -> bool:
        return bool(section.entry.corrections) and section.corrections_basis != self.bases.of_corrections(section)

    def valid_corrections(self, section: DraftSection) -> list[Correction]:
        """Those that are out of date are kept, but bend nothing."""
        return [] if self.has_stale_corrections(section) else section.entry.corrections

    def verdict_of(self, section: DraftSection) -> Verdict:
        is_stale = section.verdict is not None and section.verdict_basis != self.bases.of_verdict(section)
        update = {"verdict": section.verdict, "note": section.note}
        is_stale |= section.saved_verdict.side is not None and section.verdict_basis != self.bases.of_verdict(section)
        return section.saved_verdict.model_copy(update=update | {"out_of_date": is_stale})

    def reasons_of(self, section: DraftSection) -> list[Reason]:
        """The result's open reasons about the section or its case, less those that a confirmation here withdraws."""
        withdrawn = {SIDE_UNCONFIRMED: section.is_side_confirmed, SLICE_UNCONFIRMED: section.entry.slice_confirmed}
        reasons, record, verdict = [], self.record_of(section), self.verdict_of(section)
        if self.result and record:
            reasons = [*([] if verdict.accepts else self.result.record.case_reasons), *record.open_reasons(verdict)]
            reasons = [reason for reason in reasons if not withdrawn.get(reason.code)]
        if not section.is_side_confirmed and all(reason.code != SIDE_UNCONFIRMED for reason in reasons):
            reasons.append(
                Reason(code=SIDE_UNCONFIRMED, text="No one has confirmed which side is the patient's right.")
            )
        return reasons

    def is_side_certain(self, section: DraftSection) -> bool:
        doubts = self.reasons_of(section) if self.is_registered(section) else []
        return section.is_side_confirmed and not any(reason.code in SIDE_CODES for reason in doubts)

    def verdicts(self) -> Verdicts:
        return Verdicts(note=self.draft.note, sections={each.id: self.verdict_of(each) for each in self.draft.sections})
