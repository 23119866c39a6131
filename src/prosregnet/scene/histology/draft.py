"""The case being put together, as the scene keeps it beside its nodes. Paths are absolute.

A *fingerprint* is a hash of content. A *basis* is the fingerprint of everything that a registration, a correction or
a verdict rested on when it was made: once the two differ, it is out of date.
"""

import hashlib
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from prosregnet.histology.case.model import Correction, Cutting, Position, Role, Section
from prosregnet.io.volumes.sources import VolumeSource
from prosregnet.results.verdicts import Verdict, Verdicts
from prosregnet.worker.messages.histology_assembly import Lie
from prosregnet.worker.messages.histology_inputs import OutlineKind


def fingerprint(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(np.ascontiguousarray(part).data if isinstance(part, np.ndarray) else ascii(part).encode())
    return digest.hexdigest()[:16]


class Origin(BaseModel):
    """The file that an MRI input came from. A case goes on naming it for as long as neither has changed."""

    source: VolumeSource
    modified_ns: int
    fingerprint: str
    frame_of_reference: str | None = None
    ascends: bool = True
    """Whether a T2's file stores the apex first. Slicer may hold the slices the other way round."""


class MriInput(BaseModel):
    name: str
    """Its key in the case file."""
    segment_id: str = ""
    origin: Origin | None = None
    found: str = ""
    """The fingerprint of a gland as the network outlined it."""


class Outline(BaseModel):
    """A segment on a section, as it was loaded."""

    kind: OutlineKind
    name: str = ""
    fingerprint: str


class DraftSection(BaseModel):
    key: int
    """Names its nodes' roles."""
    entry: Section
    """A fragment is held as a section of its own, with the level of the whole."""
    fragment_of: str | None = None
    position: Position | None = None
    centre_mm: tuple[float, float] | None = None
    lie: Lie | None = None
    """How it was last seen assembled, whether stated or found."""
    size: tuple[int, int] = (1, 1)
    picture_fingerprint: str = ""
    outlines: dict[str, Outline] = {}
    stain_classes: list[str] = []
    flip_confidence: float | None = None
    corrections_basis: str = ""
    earlier_corrections: list[list[Correction]] = []
    """What Undo goes back to, the latest last."""
    registered_basis: str = ""
    registered_corrections: list[Correction] = []
    verdict: Literal["accepted", "rejected"] | None = None
    verdict_basis: str = ""
    note: str = ""
    saved_verdict: Verdict = Verdict()
    """As last read from a result folder, where a reviewer may have signed it or judged its side."""

    @property
    def id(self) -> str:
        return str(self.entry.id)

    @property
    def cut(self) -> str:
        """The id of the whole section."""
        return self.fragment_of or self.id

    @property
    def is_side_stated(self) -> bool:
        if self.fragment_of and self.position not in ("anterior", "posterior"):
            return self.position is not None
        return self.entry.flip is not None

    @property
    def is_side_confirmed(self) -> bool:
        return self.entry.side_confirmed and self.is_side_stated


class ViewSettings(BaseModel):
    opacity: float = 0.5
    outlines: bool = True
    tissue: bool = False
    """On the slide, the tissue's outline would cover the ink."""
    grid: bool = False
    series_slot: str = "t2"


class Draft(BaseModel):
    id: str = ""
    mri: dict[str, MriInput] = {}
    """By slot: `t2`, `gland`, `label-…` and `series-…`."""
    t2_voxels: str = ""
    t2_index_to_lps: list[list[float]] = []
    """Which T2 the pairings and corrections were made on, and where it lay."""
    classes: dict[str, Role] = {}
    cutting: Cutting | None = None
    other_keys: dict[str, Any] = {}
    """Those of the case file that the module does not edit."""
    opening_notes: list[str] = []
    """What was taken from a patient's folder or a study, and what was left."""
    sections: list[DraftSection] = []
    next_key: int = 1
    current: int = 0
    method: str = "best"
    device: str = "auto"
    output_pixel_um: float | None = None
    result_basis: str = ""
    note: str = ""
    saved_to: Path | None = None
    saved_verdicts: Verdicts = Verdicts()
    view: ViewSettings = ViewSettings()
