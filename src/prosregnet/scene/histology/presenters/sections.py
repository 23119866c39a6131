"""Adding sections, and telling which way up each is and which slice it belongs to."""

import re
from collections.abc import Collection, Sequence
from itertools import count, groupby
from pathlib import Path
from typing import cast

from prosregnet.errors import InputError
from prosregnet.geometry.levels import Level
from prosregnet.histology.case.model import MAX_SECTIONS, Picture, Position, Section
from prosregnet.results.histology_record import SectionRecord
from prosregnet.scene.histology import mri_nodes, panes
from prosregnet.scene.histology.case_request import case_request
from prosregnet.scene.histology.draft import DraftSection
from prosregnet.scene.histology.section_nodes import orientation_of
from prosregnet.scene.histology.session import Session
from prosregnet.scene.histology.specimen.fragments import Fragments
from prosregnet.scene.histology.specimen.planes import Planes
from prosregnet.worker.messages.histology import Guess, Suggest
from prosregnet.worker.messages.histology_inputs import ReadSections, SectionRead


def append_section(session: Session, entry: Section, read: SectionRead) -> DraftSection:
    section = DraftSection(key=session.draft.next_key, entry=entry)
    session.draft.next_key += 1
    session.section_nodes.load(section, read, session.draft, None)
    session.draft.sections.append(section)
    return section


def adopt_estimates(
    session: Session,
    estimates: Sequence[Guess | SectionRecord],
    normal_lps: tuple[float, float, float] | None,
    asked: Collection[DraftSection] = (),
    fields: Collection[str] = (),
) -> None:
    """Take whatever the case leaves open and, for the sections that were `asked` about, these fields."""
    draft = session.draft
    current = [each for each in draft.sections if not session.has_stale_corrections(each) and each not in asked]
    if draft.cutting and draft.cutting.normal_lps == "auto":
        draft.cutting.normal_lps = normal_lps
        for section in draft.sections:
            section.entry.slice_confirmed = False
    for section, estimate in zip(draft.sections, estimates, strict=True):
        entry, own = section.entry, fields if section in asked else ()
        if entry.mri_position_lps is None or "mri_position_lps" in own:
            entry.mri_position_lps, entry.mri_slice, entry.slice_confirmed = estimate.mri_position_lps, None, False
        if section.fragment_of is None:
            _adopt_orientation(section, estimate, own)
        elif not section.is_side_stated:  # The rest is left to the seams, which find it again with their doubts.
            section.position, entry.side_confirmed = cast(Position, estimate.position), False
            entry.flip, entry.rotation_deg = estimate.flip, estimate.rotation_deg
    for section in current:
        section.corrections_basis = session.bases.of_corrections(section)


def _adopt_orientation(section: DraftSection, estimate: Guess | SectionRecord, fields: Collection[str]) -> None:
    entry = section.entry
    if entry.flip is None or "flip" in fields:
        is_by_ink = isinstance(estimate, SectionRecord) and estimate.side_confirmed
        entry.flip, entry.side_confirmed = estimate.flip, is_by_ink
    if entry.rotation_deg is None or "rotation_deg" in fields:
        turn_deg = (estimate.rotation_deg - (entry.rotation_deg or 0) + 180) % 360 - 180
        entry.side_confirmed &= entry.rotation_deg is None or abs(turn_deg) <= 45
        entry.rotation_deg = estimate.rotation_deg
    section.flip_confidence = estimate.flip_confidence


def fine_turn_deg(section: DraftSection) -> float:
    """The part of the rotation beyond the nearest quarter turn."""
    return (orientation_of(section).rotation_deg + 45) % 90 - 45


class SectionsPresenter:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.planes, self.fragments = Planes(session), Fragments(session)

    def add(self, images: Sequence[Path]) -> None:
        """In the order of the numbers in their names. They are numbered, as file names often identify the patient."""
        session = self._session
        if len(session.draft.sections) + len(images) > MAX_SECTIONS:
            raise InputError(f"A case takes at most {MAX_SECTIONS} sections.")
        taken = {name.casefold() for section in session.draft.sections for name in (section.id, section.cut)}
        ids = (name for number in count(1) if (name := f"s{number:02d}") not in taken)
        entries = [
            Section(id=next(ids), image=image, side_confirmed=False)
            for image in sorted(
                images, key=lambda image: re.sub(r"\d+", lambda digits: digits[0].zfill(20), image.name.lower())
            )
        ]

        def show(reads: list[SectionRead]) -> None:
            first = len(session.draft.sections)
            added = [append_section(session, entry, read) for entry, read in zip(entries, reads, strict=True)]
            if blank := [each.id for each, read in zip(added, reads, strict=True) if not read.outlines[0].mask.any()]:
                session.status.show_message(f"No tissue was found in {', '.join(blank)}. Draw it, or load a mask.")
            self.select(first)

        session.jobs.run(ReadSections(entries, session.draft.classes), show, title="Reading the sections")

    def remove(self) -> None:
        session = self._session
        section = session.chosen_section()
        if session.result and session.record_of(section):
            session.drawing.draw_picture(section, None)
        session.section_nodes.remove(section)
        session.state.remove_node(f"grid-{section.key}")
        session.draft.sections.remove(section)
        session.drawing.count_labels(section)
        if not session.draft.sections:
            session.result_nodes.remove()
            session.take_result(None)
        self.select(session.draft.current)

    def select(self, index: int) -> None:
        draft = self._session.draft
        draft.current = max(0, min(index, len(draft.sections) - 1))
        self._session.reframe = True
        self._session.changed()

    def move(self, step: int) -> None:
        """A section moves with all its pieces."""
        draft, chosen = self._session.draft, self._session.chosen_section()
        cuts = [list(pieces) for _, pieces in groupby(draft.sections, lambda each: each.cut)]
        index = cuts.index(self._session.pieces_with(chosen))
        if 0 <= index + step < len(cuts):
            cuts.insert(index + step, cuts.pop(index))
            draft.sections = [piece for pieces in cuts for piece in pieces]
            self.select(draft.sections.index(chosen))

    def set_flip(self, flip: bool) -> None:
        """Mirror what is on screen, so that a section which stood upright stays upright."""
        section = self._session.chosen_section()
        if section.fragment_of:
            self.fragments.flip(flip)
        else:
            self._orient(flip, -orientation_of(section).rotation_deg, confirmed=False)

    def turn(self, degrees: float) -> None:
        """Anticlockwise. A quarter turn brings other edges to the sides, so it undoes their confirmation."""
        now = orientation_of(self._session.chosen_section())
        self._orient(now.flip, now.rotation_deg + degrees, confirmed=False)

    def set_fine_turn(self, degrees: float) -> None:
        section = self._session.chosen_section()
        now = orientation_of(section)
        # Exactly 45 would count towards the next quarter turn, and the slider would jump.
        rotation_deg = now.rotation_deg - fine_turn_deg(section) + min(degrees, 44.99)
        self._orient(now.flip, rotation_deg, confirmed=section.is_side_confirmed)

    def confirm_side(self, confirmed: bool) -> None:
        section = self._session.chosen_section()
        if section.fragment_of:
            self.fragments.confirm_side(confirmed)
            return
        entry, now = section.entry, orientation_of(section)
        entry.flip, entry.rotation_deg, entry.side_confirmed = now.flip, now.rotation_deg, confirmed
        self._session.changed()

    def use_current_slice(self) -> None:
        session = self._session
        section, mri = session.chosen_section(), mri_nodes.require(session.mri, gland=True)
        if not session.views.are_on_screen:  # The slice that the user sees is then in some other view.
            self.select(session.draft.current)
            raise InputError("This module's views were not on screen. Scroll its MRI view to the section's level.")
        index = session.slice_in_view()
        if not mri.gland_on(index).any():
            raise InputError("The slice in the MRI view holds no gland. Scroll to the section's level first.")
        if session.draft.cutting:
            self.planes.slide_to(section, session.views.aim(panes.MRI).centre_lps)
            return
        pieces = session.pieces_with(section)
        for other in session.draft.sections:
            if other not in pieces and session.slice_of(other) == index:
                other.entry.mri_position_lps = other.entry.mri_slice = None
                session.status.show_message(f"{other.id} was on that slice, and now needs another.")
        for piece in pieces:
            if not session.is_in_view(session.level_of(piece)):
                place = mri.centre_on(Level.of_slice(mri.stack, index))
                piece.entry.mri_position_lps, piece.entry.mri_slice = tuple(place.tolist()), None
            piece.entry.slice_confirmed = True
        session.changed()

    def suggest_slices(self) -> None:
        """For the sections that no person has paired or, if there are none, for the chosen one."""
        sections = self._session.draft.sections
        unsure = [each for each in sections if each.entry.mri_position_lps is None or not each.entry.slice_confirmed]
        self._suggest(unsure or [self._session.chosen_section()], ["mri_position_lps"])

    def suggest_planes(self) -> None:
        """Find the tilt and the place of the whole stack."""
        self._suggest(self._session.draft.sections, ["mri_position_lps"], tilt=True)

    def suggest_turn(self) -> None:
        self._suggest([self._session.chosen_section()], ["rotation_deg"])

    def suggest_flip(self) -> None:
        self._suggest([self._session.chosen_section()], ["flip", "rotation_deg"])

    def _suggest(self, asked: list[DraftSection], fields: list[str], *, tilt: bool = False) -> None:
        session = self._session
        request = case_request(session, session.jobs.new_folder())
        asked = [piece for section in asked for piece in session.pieces_with(section)]
        if tilt and request.case.cutting:
            request.case.cutting.normal_lps = "auto"
        ids = {section.id for section in asked}
        for number, whole in enumerate(request.case.sections):
            for picture in (each for name, each in request.case.pictures_of(number) if name in ids):
                for field in (*fields, "mri_slice"):
                    setattr(picture if field in Picture.model_fields else whole, field, None)

        def adopt(estimates: list[Guess]) -> None:
            if tilt and session.draft.cutting:
                session.draft.cutting.normal_lps = "auto"
            adopt_estimates(session, estimates, estimates[0].normal_lps, asked, fields)
            to_confirm = "the planes" if tilt else "its side and slice"
            session.status.show_message(f"These are guesses. Check each section, and confirm {to_confirm}.")
            self.select(session.draft.current)

        session.jobs.run(Suggest(request, session.draft.device), adopt, title="Comparing")

    def _orient(self, flip: bool, rotation_deg: float, *, confirmed: bool) -> None:
        section = self._session.chosen_section()
        if section.fragment_of:
            self.fragments.turn_to(rotation_deg, keeps_side=confirmed)
            return
        if not confirmed:
            section.flip_confidence = None
        section.entry.flip, section.entry.side_confirmed = flip, confirmed
        section.entry.rotation_deg = round((rotation_deg + 180) % 360 - 180, 2)
        self._session.changed()
