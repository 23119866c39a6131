"""Putting one section's fragments together, for the ProsRegNet module to show."""

from dataclasses import dataclass

from prosregnet.geometry.affine import Array
from prosregnet.histology.case.model import Position, Role, Section
from prosregnet.worker.messages.histology import SceneFiles
from prosregnet.worker.wire import Job


@dataclass(frozen=True)
class Lie:
    """How a fragment lies in its section, as the keys of a case file would state it."""

    position: Position
    flip: bool
    rotation_deg: float
    centre_mm: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Cutout:
    """A fragment's tissue on black, with its cancer outlined."""

    picture: Array
    pixel_to_mm: Array
    """From its own centre, before any flip or turn."""


@dataclass(frozen=True)
class Assembled:
    lies: list[Lie]
    cutouts: list[Cutout]
    doubts: list[str]


@dataclass(frozen=True)
class Assemble(Job[Assembled]):
    """`pieces` are the fragments of `whole`, each as a section of its own."""

    whole: Section
    pieces: list[Section]
    classes: dict[str, Role]
    files: SceneFiles
