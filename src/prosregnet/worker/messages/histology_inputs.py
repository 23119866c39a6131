"""Reading a histology case, or a part of one, into what the ProsRegNet module puts in the scene."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from prosregnet.geometry.affine import Array, Mask
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.histology.case.model import Case, Fragment, Position, Role, Section
from prosregnet.io.volumes.sources import VolumeSource
from prosregnet.io.volumes.volume import Volume
from prosregnet.worker.wire import Job

OutlineKind = Literal["mask", "exclude", "label", "class"]
"""The section's `mask` or `exclude`, one of its `labels`, or a class of its `annotations`."""


@dataclass(frozen=True)
class Piece:
    """A whole section, or a fragment as a section of its own on the level of the whole."""

    entry: Section
    fragment_of: str | None = None
    position: Position | None = None
    centre_mm: tuple[float, float] | None = None


def pieces_of(case: Case) -> list[Piece]:
    pieces = []
    for number, (whole_id, whole) in enumerate(zip(case.section_ids, case.sections, strict=True)):
        for name, picture in case.pictures_of(number):
            keys: dict[str, Any] = dict(whole) | dict(picture) | {"id": name, "fragments": []}
            own = keys.pop("position", None), keys.pop("centre_mm", None)
            pieces.append(Piece(Section(**keys), whole_id if isinstance(picture, Fragment) else None, *own))
    return pieces


@dataclass(frozen=True, eq=False)
class OutlineMask:
    kind: OutlineKind
    name: str
    mask: Mask
    """Of the size of the section's small picture."""


@dataclass(frozen=True, eq=False)
class SectionRead:
    picture: Array
    size: tuple[int, int]
    """That of the file, of which `picture` is a small copy."""
    outlines: list[OutlineMask]
    """The tissue comes first."""
    stain_classes: list[str]


@dataclass(frozen=True, eq=False)
class CaseRead:
    case: Case
    t2: Volume
    gland: Mask
    labels: dict[str, Mask]
    series: dict[str, Array]
    sections: list[SectionRead]
    """One for each of `pieces_of(case)`."""
    notes: list[str]
    """What was taken and left, and anything else that the user did not state."""
    gland_doubts: list[str]


@dataclass(frozen=True)
class Choice:
    text: str
    source: VolumeSource


@dataclass(frozen=True, eq=False)
class VoxelsRead:
    voxels: Array
    """On the T2's grid."""
    notes: list[str]


@dataclass(frozen=True)
class OpenDemo(Job[CaseRead]):
    folder: Path


@dataclass(frozen=True)
class OpenCase(Job[CaseRead]):
    path: Path


@dataclass(frozen=True)
class Ambiguity:
    """Several things in a folder could play one role."""

    role: str
    names: list[str]
    details: list[str]


@dataclass(frozen=True)
class OpenFolder(Job[CaseRead | Ambiguity]):
    """A patient's folder. `take` has the names with which the user settled earlier ambiguities."""

    folder: Path
    take: tuple[str, ...]


@dataclass(frozen=True)
class OpenStudy(Job[CaseRead]):
    """A RadPathFusion study, as a case."""

    path: Path


@dataclass(frozen=True)
class ListChoices(Job[list[Choice]]):
    """The series or segments that a file or DICOM folder holds."""

    path: Path
    is_mask: bool


@dataclass(frozen=True)
class ReadT2(Job[Volume]):
    source: VolumeSource


@dataclass(frozen=True)
class ReadOntoT2(Job[VoxelsRead]):
    """A mask or a further series."""

    source: VolumeSource
    is_mask: bool
    grid: VolumeGrid
    frame_of_reference: str | None


@dataclass(frozen=True)
class FindGland(Job[VoxelsRead]):
    t2: Volume


@dataclass(frozen=True)
class ReadSections(Job[list[SectionRead]]):
    entries: list[Section]
    classes: dict[str, Role]
