"""A section in halves or quarters: how its pieces lie, and moving, turning, flipping and swapping them."""

from dataclasses import replace
from itertools import count

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.histology.assembly.layouts import SPANS_DEG, position_towards
from prosregnet.histology.case.model import Position
from prosregnet.scene.histology.case_request import assembly_request
from prosregnet.scene.histology.draft import DraftSection
from prosregnet.scene.histology.session import Session
from prosregnet.worker.messages.histology_assembly import Assembled, Cutout

_MOST_PIECES = 4
_REACH_MM = 40.0


class Fragments:
    """The seams decide how the pieces lie until one is moved or turned. From then on all lie exactly as stated."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._forget()

    def _forget(self) -> None:
        self._draft = self._session.draft
        self.cutouts: dict[str, Cutout] = {}
        """By the fragment's id."""
        self.doubts: dict[str, list[str]] = {}
        """By the section's id."""
        self._asked: dict[str, str] = {}
        self._is_dragging = False

    def update(self) -> None:
        """Have the chosen section assembled, if it has changed since it last was."""
        session, chosen = self._session, self._session.current
        if session.draft is not self._draft:
            self._forget()
        if chosen is None or chosen.fragment_of is None or self._is_dragging:
            return
        name, pieces, basis = chosen.fragment_of, session.pieces_with(chosen), session.bases.of_assembly(chosen)
        if self._asked.get(name) == basis:
            return
        self._asked[name] = basis

        def show(assembled: Assembled) -> None:
            if self._asked.get(name) == basis and not self._is_dragging:
                for piece, lie, cutout in zip(pieces, assembled.lies, assembled.cutouts, strict=True):
                    piece.lie, self.cutouts[piece.id] = lie, cutout
                self.doubts[name] = assembled.doubts
                session.changed()

        def refuse(problem: str) -> None:
            if self._asked.get(name) == basis:
                self.doubts[name] = [f"{name} cannot be assembled: {problem}"]
                session.changed()

        session.jobs.run_live(assembly_request(session, pieces), show, refuse, key=f"assemble-{name}")

    def join(self) -> None:
        """Make the chosen section a further piece of the one before it."""
        session, sections = self._session, self._session.draft.sections
        added = session.pieces_with(session.chosen_section())
        if added[0] is sections[0]:
            raise InputError("Choose the second piece of a section. It joins the one above it in the list.")
        earlier = session.pieces_with(sections[sections.index(added[0]) - 1])
        if len(earlier) + len(added) > _MOST_PIECES:
            raise InputError(f"A section has at most {_MOST_PIECES} pieces.")
        taken = {name.casefold() for each in sections for name in (each.id, each.cut)}
        name = earlier[0].fragment_of or next(f"cut{n}" for n in count(1) if f"cut{n}" not in taken)
        for piece in (*earlier, *added):
            piece.fragment_of = name
            for key in ("mri_position_lps", "mri_slice", "block", "slice_confirmed"):
                setattr(piece.entry, key, getattr(earlier[0].entry, key))
        self._changed(*added, is_free=True)

    def separate(self) -> None:
        section = self._session.chosen_section()
        others = [each for each in self._session.pieces_with(section) if each is not section]
        for piece in (section, *others):
            piece.centre_mm, piece.entry.side_confirmed = None, False
        section.fragment_of = section.position = section.lie = None
        section.entry.mri_position_lps = section.entry.mri_slice = section.entry.block = None
        if others:
            sections = self._session.draft.sections
            sections.remove(section)
            sections.insert(sections.index(others[-1]) + 1, section)
            self._session.draft.current = sections.index(section)
        self._session.changed()

    def set_position(self, position: Position | None) -> None:
        """A piece that lay there takes this one's place."""
        section = self._session.chosen_section()
        here = section.position or (section.lie.position if section.lie else None)
        displaced = [each for each in self._session.pieces_with(section) if position and each.position == position]
        for other in displaced:
            other.position = here
        section.position = position
        self._changed(section, *displaced, is_free=True)

    def flip(self, flip: bool) -> None:
        section = self._session.chosen_section()
        section.entry.flip = flip
        self._changed(section, is_free=True)

    def turn_to(self, rotation_deg: float, *, keeps_side: bool) -> None:
        section = self._session.chosen_section()
        self._pin(section)
        assert section.lie is not None
        section.entry.rotation_deg = round(rotation_deg % 360, 2)
        section.lie = replace(section.lie, rotation_deg=section.entry.rotation_deg)
        self._changed(*([] if keeps_side else [section]))

    def drag(self, section: DraftSection, centre_mm: Array, *, is_final: bool) -> None:
        """Let go in another piece's place, it swaps with that."""
        assert section.lie is not None
        self._is_dragging = not is_final
        left, back = np.clip(centre_mm, -_REACH_MM, _REACH_MM).round(2).tolist()
        section.lie = replace(section.lie, centre_mm=(left, back))
        if not is_final:
            self._session.changed()
            return
        self._session.draft.current = self._session.draft.sections.index(section)
        position = position_towards(centre_mm, SPANS_DEG[section.lie.position][1])
        self._pin(section)
        if position == section.position:
            self._changed()
        else:
            self.set_position(position)

    def refit(self) -> None:
        """Let the seams decide every piece's turn and place again."""
        section = self._session.chosen_section()
        for piece in self._session.pieces_with(section):
            piece.entry.rotation_deg = piece.centre_mm = None
        self._session.changed()

    def confirm_side(self, confirmed: bool) -> None:
        """For the whole section. What was guessed of the side becomes stated."""
        pieces = self._session.pieces_with(self._session.chosen_section())
        for piece in (each for each in pieces if confirmed and not each.is_side_stated):
            if piece.lie is None:
                raise InputError("The pieces have not been assembled. Look at them under Specimen first.")
            piece.position, piece.entry.flip = piece.lie.position, piece.lie.flip
        for piece in pieces:
            piece.entry.side_confirmed = confirmed
        self._session.changed()

    def _pin(self, section: DraftSection) -> None:
        pieces = self._session.pieces_with(section)
        if any(piece.lie is None for piece in pieces):
            raise InputError("The pieces have not been assembled. Look at them under Specimen first.")
        is_confirmed = all(piece.is_side_confirmed for piece in pieces)
        for piece in pieces:
            assert piece.lie is not None
            piece.position, piece.centre_mm = piece.lie.position, piece.lie.centre_mm
            piece.entry.flip, piece.entry.rotation_deg = piece.lie.flip, piece.lie.rotation_deg
            piece.entry.side_confirmed = is_confirmed

    def _changed(self, *in_doubt: DraftSection, is_free: bool = False) -> None:
        """With `is_free` the seams are fitted anew, and find the turn of the pieces in doubt."""
        for section in in_doubt:
            section.entry.rotation_deg = None if is_free else section.entry.rotation_deg
            for piece in self._session.pieces_with(section):
                piece.entry.side_confirmed, piece.centre_mm = False, None if is_free else piece.centre_mm
        self._session.changed()
