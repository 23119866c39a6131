"""The fingerprints of what each piece of work rested on. Once one changes, that work is out of date."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from prosregnet.histology.case.model import Correction
from prosregnet.scene.histology import mri_nodes
from prosregnet.scene.histology.draft import DraftSection, fingerprint

if TYPE_CHECKING:
    from prosregnet.scene.histology.session import Session


class Bases:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self._held: dict[int, str] | None = None

    @contextmanager
    def held(self) -> Iterator[None]:
        """While nothing changes, as when the panel is filled in, each section's basis is worked out once."""
        earlier, self._held = self._held, {} if self._held is None else self._held
        try:
            yield
        finally:
            self._held = earlier

    def of_corrections(self, section: DraftSection) -> str:
        """Its image, flip, tissue, slice and the gland on that slice."""
        session = self._session
        index = session.slice_of(section)
        on_mri: tuple[object, ...] = ()
        if session.mri and index is not None:
            on_mri = session.mri.t2_voxels, index, session.mri.gland_on(index)
        if session.mri and session.draft.cutting:
            plane = session.draft.cutting.normal_lps, section.entry.mri_position_lps
            on_mri = session.mri.t2_voxels, ascii(plane), session.mri.fingerprints.get(mri_nodes.GLAND)
        outlines = session.section_nodes.current_outlines(section).values()
        tissue = [outline.fingerprint for outline in outlines if outline.kind == "mask"]
        return fingerprint(section.picture_fingerprint, section.entry.flip, tissue, *on_mri)

    def of_registration(self, section: DraftSection) -> str:
        """All that decides where its labels land, but for its corrections."""
        held = {} if self._held is None else self._held
        if section.key not in held:
            held[section.key] = self._of_registration(section)
        return held[section.key]

    def _of_registration(self, section: DraftSection) -> str:
        session = self._session
        outlines = session.section_nodes.current_outlines(section).values()
        return fingerprint(
            self.of_corrections(section),
            session.mri and session.mri.fingerprints[mri_nodes.T2],
            section.entry.rotation_deg,
            sorted((outline.kind, outline.name, outline.fingerprint) for outline in outlines if outline.fingerprint),
            [stain.model_dump_json() for stain in section.entry.stains],
            sorted(session.draft.classes.items()),
            session.draft.method,
            *([self.of_assembly(section)] if section.fragment_of else []),
            *([session.draft.cutting.block_mm, section.entry.block] if session.draft.cutting else []),
        )

    def of_assembly(self, section: DraftSection) -> str:
        """All that decides how the pieces of a fragment's section lie."""
        parts: list[object] = []
        for each in self._session.pieces_with(section):
            parts += [each.key, each.picture_fingerprint, each.position, each.centre_mm, each.entry.flip]
            parts += [each.entry.rotation_deg, each.entry.pixel_size_um]
            parts += [outline.fingerprint for outline in self._session.section_nodes.current_outlines(each).values()]
        return fingerprint(*parts)

    def of_verdict(self, section: DraftSection) -> str:
        return fingerprint(self.of_registration(section), _as_numbers(self._session.valid_corrections(section)))

    def of_result(self) -> str:
        """All that a result folder follows from, but for the verdicts."""
        session = self._session
        sections = [
            (
                each.id,
                self.of_verdict(each),
                each.entry.side_confirmed,
                each.entry.slice_confirmed,
                each.entry.pixel_size_um,
            )
            for each in session.draft.sections
        ]
        fingerprints = sorted(session.mri.fingerprints.items()) if session.mri else []
        return fingerprint(sections, fingerprints, session.draft.id, session.draft.output_pixel_um)


def _as_numbers(corrections: list[Correction]) -> list[tuple[float, ...]]:
    return [(*pair.section_xy, *pair.mri_lps) for pair in corrections]
