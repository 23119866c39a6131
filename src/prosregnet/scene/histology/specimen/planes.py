"""The parallel planes of a specimen that was cut into blocks, tilted and slid by hand."""

import numpy as np
from numpy.typing import ArrayLike

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.geometry.slant import Slant
from prosregnet.histology.case.model import Cutting
from prosregnet.scene.histology import mri_nodes
from prosregnet.scene.histology.draft import DraftSection
from prosregnet.scene.histology.session import Session

MOST_LEAN_DEG = 30.0


class Planes:
    """Heights are along the planes' normal, from the middle of the gland."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @property
    def middle_mm(self) -> float:
        """The height of the middle of the stack."""
        heights_mm = self._heights_mm()
        return float(heights_mm.min() + heights_mm.max()) / 2

    def block_numbers(self) -> list[int]:
        """One for each of the draft's sections and fragments."""
        numbers, cut = [0], None
        for section in self._session.draft.sections:
            numbers.append(numbers[-1] if section.cut == cut else section.entry.block or numbers[-1] + 1)
            cut = section.cut
        return numbers[1:]

    def set_block_mm(self, block_mm: float | None) -> None:
        """None puts the sections on the MRI's slices. Where they lay before no longer holds."""
        draft = self._session.draft
        normal_lps = draft.cutting.normal_lps if draft.cutting else "auto"
        draft.cutting = Cutting(block_mm=max(block_mm, 1), normal_lps=normal_lps) if block_mm else None
        for section in draft.sections:
            section.entry.block = section.entry.block if block_mm else None
        self._unplace()

    def set_block(self, number: int) -> None:
        for piece in self._session.pieces_with(self._session.chosen_section()):
            piece.entry.block = number
        self._unplace()

    def move(self, lean_deg: ArrayLike, middle_mm: float) -> None:
        """The sections keep their distances from each other. No one has confirmed the new place yet."""
        session, heights_mm = self._session, self._heights_mm() + middle_mm - self.middle_mm
        slant = Slant(self._slant.stack, np.clip(lean_deg, -MOST_LEAN_DEG, MOST_LEAN_DEG))
        assert session.draft.cutting is not None
        session.draft.cutting.normal_lps = tuple(slant.normal_lps.tolist())
        self._place(heights_mm)
        self.confirm(False)

    def slide_to(self, section: DraftSection, lps: Array) -> None:
        """Slide the stack until a section's plane passes through a point."""
        heights_mm, index = self._heights_mm(), self._session.draft.sections.index(section)
        self._place(heights_mm - heights_mm[index] + (lps - self._centre_lps) @ self._slant.normal_lps)
        for each in self._session.draft.sections:
            each.entry.slice_confirmed = each.cut == section.cut
        self._session.changed()

    def confirm(self, confirmed: bool) -> None:
        session = self._session
        if confirmed and session.draft.cutting and session.draft.cutting.normal_lps == "auto":
            session.draft.cutting.normal_lps = tuple(self._slant.normal_lps.tolist())
        for section in session.draft.sections:
            section.entry.slice_confirmed = confirmed
        session.changed()

    @property
    def are_placed(self) -> bool:
        return all(section.entry.mri_position_lps is not None for section in self._session.draft.sections)

    def _heights_mm(self) -> Array:
        """Until all are placed, a block apart about the middle of the gland."""
        draft = self._session.draft
        if self.are_placed:
            places_lps = np.array([section.entry.mri_position_lps for section in draft.sections])
            return np.asarray((places_lps - self._centre_lps) @ self._slant.normal_lps)
        assert draft.cutting is not None
        numbers = np.array(self.block_numbers())
        return np.asarray((numbers - (numbers.min() + numbers.max()) / 2) * draft.cutting.block_mm)

    def _place(self, heights_mm: Array) -> None:
        places_lps = self._centre_lps + np.outer(heights_mm, self._slant.normal_lps)
        for section, place in zip(self._session.draft.sections, places_lps.tolist(), strict=True):
            section.entry.mri_position_lps, section.entry.mri_slice = tuple(place), None

    def _unplace(self) -> None:
        for section in self._session.draft.sections:
            section.entry.mri_position_lps = section.entry.mri_slice = None
        self.confirm(False)

    @property
    def _centre_lps(self) -> Array:
        return mri_nodes.require(self._session.mri, gland=True).middle_lps

    @property
    def _slant(self) -> Slant:
        if (slant := self._session.slant) is None:
            raise InputError("Choose the T2, and give the blocks' thickness first.")
        return slant
