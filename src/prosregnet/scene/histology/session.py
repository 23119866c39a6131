"""What the module's presenters share: the draft, its nodes, the result, and which parts are out of date."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import Region
from prosregnet.geometry.slant import Slant
from prosregnet.histology.case.model import Correction
from prosregnet.results.histology import HistologyResult
from prosregnet.results.histology_record import SectionRecord
from prosregnet.results.reasons import SIDE_CODES, SIDE_UNCONFIRMED, SLICE_UNCONFIRMED, Reason
from prosregnet.results.verdicts import Verdict, Verdicts
from prosregnet.scene.histology import mri_nodes, panes
from prosregnet.scene.histology.draft import Draft, DraftSection, fingerprint
from prosregnet.scene.histology.mri_nodes import MriSurvey
from prosregnet.scene.histology.result_nodes import ResultNodes
from prosregnet.scene.histology.section_nodes import SectionNodes
from prosregnet.scene.jobs import Jobs
from prosregnet.scene.state import SceneState
from prosregnet.scene.views.module_views import ModuleViews
from prosregnet.worker.messages.histology_redraw import Redraw, Redrawn, Refused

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
        self.on_redrawn: Callable[[], None] = lambda: None
        self.question: Question | None = None
        self.draft = Draft()
        self.mri: MriSurvey | None = None
        self.result: HistologyResult | None = None
        self.corrected_outlines: dict[int, dict[str, Region]] = {}
        """By the section's key, where they differ from the result's."""
        self.shows_specimen = False
        """Whether the views show the specimen as a whole."""
        self._piece_pictures: dict[int, Array] = {}
        self._held_bases: dict[int, str] | None = None
        self.reframe = True
        """Asks the views to go to the chosen section at the next change, and not to keep the user's zoom."""

    def forget(self) -> None:
        self.draft, self.mri, self.result, self.reframe = Draft(), None, None, True
        self.corrected_outlines, self._piece_pictures, self.question = {}, {}, None

    def restore(self) -> None:
        self.draft = Draft.model_validate(self.state.read())
        self.result = self.result_nodes.unpack(self.jobs.new_folder())
        self.survey_mri()
        for section in self.draft.sections:
            if section.fragment_of or section.entry.corrections != section.registered_corrections:
                self.redraw(section)

    def changed(self) -> None:
        self.state.write(self.draft.model_dump(mode="json"))
        for listener in self.listeners:
            listener()

    @contextmanager
    def only_reading(self) -> Iterator[None]:
        """While nothing changes, as when the panel is filled in, each section's basis is worked out once."""
        earlier, self._held_bases = self._held_bases, {} if self._held_bases is None else self._held_bases
        try:
            yield
        finally:
            self._held_bases = earlier

    def ask(self, question: Question) -> None:
        self.question = question
        self.changed()

    def answer(self, index: int) -> None:
        question, self.question = self.question, None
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

    def corrections_basis(self, section: DraftSection) -> str:
        """Its image, flip, tissue, slice and the gland on that slice."""
        index = self.slice_of(section)
        on_mri: tuple[object, ...] = ()
        if self.mri and index is not None:
            on_mri = self.mri.t2_voxels, index, self.mri.gland_on(index)
        if self.mri and self.draft.cutting:
            plane = self.draft.cutting.normal_lps, section.entry.mri_position_lps
            on_mri = self.mri.t2_voxels, ascii(plane), self.mri.fingerprints.get(mri_nodes.GLAND)
        outlines = self.section_nodes.current_outlines(section).values()
        tissue = [outline.fingerprint for outline in outlines if outline.kind == "mask"]
        return fingerprint(section.picture_fingerprint, section.entry.flip, tissue, *on_mri)

    def registration_basis(self, section: DraftSection) -> str:
        """All that decides where its labels land, but for its corrections."""
        held = {} if self._held_bases is None else self._held_bases
        if section.key not in held:
            held[section.key] = self._registration_basis(section)
        return held[section.key]

    def _registration_basis(self, section: DraftSection) -> str:
        outlines = self.section_nodes.current_outlines(section).values()
        return fingerprint(
            self.corrections_basis(section),
            self.mri and self.mri.fingerprints[mri_nodes.T2],
            section.entry.rotation_deg,
            sorted((outline.kind, outline.name, outline.fingerprint) for outline in outlines if outline.fingerprint),
            [stain.model_dump_json() for stain in section.entry.stains],
            sorted(self.draft.classes.items()),
            self.draft.method,
            *([self.assembly_basis(section)] if section.fragment_of else []),
            *([self.draft.cutting.block_mm, section.entry.block] if self.draft.cutting else []),
        )

    def assembly_basis(self, section: DraftSection) -> str:
        """All that decides how the pieces of a fragment's section lie."""
        parts: list[object] = []
        for each in self.pieces_with(section):
            parts += [each.key, each.picture_fingerprint, each.position, each.centre_mm, each.entry.flip]
            parts += [each.entry.rotation_deg, each.entry.pixel_size_um]
            parts += [outline.fingerprint for outline in self.section_nodes.current_outlines(each).values()]
        return fingerprint(*parts)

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
        update = {"verdict": section.verdict, "note": section.note}
        is_stale |= section.saved_verdict.side is not None and section.verdict_basis != self.verdict_basis(section)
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

    def outlines_of(self, section: DraftSection) -> dict[str, Region]:
        """A registered section's labels on its level, through the corrections on screen."""
        assert self.result is not None
        return self.corrected_outlines.get(section.key) or self.result.section(section.id).outlines

    def verdicts(self) -> Verdicts:
        return Verdicts(note=self.draft.note, sections={each.id: self.verdict_of(each) for each in self.draft.sections})

    def redraw(
        self,
        section: DraftSection,
        corrections: list[Correction] | None = None,
        on_refused: Callable[[str], None] | None = None,
    ) -> None:
        """Bring a section's overlay, labels and grid up to date, or show it through corrections on trial.

        A trial follows a drag, so it leaves out what is not on screen.
        """
        result, record = self.result, self.record_of(section)
        if result is None or record is None:
            return
        is_trial = corrections is not None
        if corrections is None:
            is_current = self.is_registered(section)
            corrections = self.valid_corrections(section) if is_current else section.registered_corrections
        as_registered = corrections == section.registered_corrections

        def show(drawn: Redrawn | Refused) -> None:
            if self.result is not result or section not in self.draft.sections:
                return
            if isinstance(drawn, Refused):
                (on_refused or self.status.show_error)(drawn.reason)
                return
            self.corrected_outlines[section.key] = drawn.outlines
            self.draw_picture(section, drawn.picture)
            if drawn.grid_edges_mm is not None:
                self.result_nodes.draw_grid(section.key, result.section(section.id), drawn.grid_edges_mm)
            if not is_trial:
                self.count_labels(section)
            self.on_redrawn()

        picture = None if as_registered else self.section_nodes.picture(section)
        with_grid = self.draft.view.grid or not is_trial
        job = Redraw(result.folder, section.id, None if as_registered else corrections, picture, with_grid)
        self.jobs.run_live(job, show, key=f"redraw-{section.key}")

    def draw_picture(self, section: DraftSection, picture: Array | None) -> None:
        """Put a registered section's warped picture on its level, beside its fellow pieces. None takes it away."""
        assert self.result is not None
        shown = self.result.section(section.id)
        if shown.record.section:
            self._piece_pictures.pop(section.key, None)
            self._piece_pictures |= {} if picture is None else {section.key: picture}
            fellows = [
                each
                for each in self.draft.sections
                if (own := self.record_of(each)) and own.section == shown.record.section
            ]
            pictures = [self._piece_pictures[each.key] for each in fellows if each.key in self._piece_pictures]
            picture = np.max(pictures, axis=0) if pictures else None
        self.result_nodes.draw(shown.level, picture)

    def take_result(self, result: HistologyResult) -> None:
        self.result, self.corrected_outlines, self._piece_pictures = result, {}, {}

    def count_labels(self, section: DraftSection) -> None:
        """Write the segments anew on a section's level, from the sections there that are not rejected."""
        level = self.registered_level(section)
        if self.result and level:
            there = [
                each for each in self.draft.sections if (own := self.registered_level(each)) and own.is_same(level)
            ]
            kept = [each for each in there if not self.verdict_of(each).rejects]
            counted = [(self.outlines_of(each), self.result.section(each.id).record.assessed) for each in kept]
            self.result_nodes.draw_labels(self.result, level, counted)


def _as_numbers(corrections: list[Correction]) -> list[tuple[float, ...]]:
    return [(*pair.section_xy, *pair.mri_lps) for pair in corrections]
