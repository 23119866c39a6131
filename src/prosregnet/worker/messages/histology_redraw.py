"""One section of a result, drawn again through the corrections that the user is making."""

from dataclasses import dataclass
from pathlib import Path

from prosregnet.geometry.affine import Array
from prosregnet.geometry.outlines import Region
from prosregnet.histology.case.model import Correction
from prosregnet.worker.wire import Job


@dataclass(frozen=True, eq=False)
class Redrawn:
    """All on the section's level."""

    picture: Array
    """At the level's raster of the histology volume, without any other fragment there."""
    outlines: dict[str, Region]
    grid_edges_mm: Array | None


@dataclass(frozen=True)
class Refused:
    reason: str


@dataclass(frozen=True)
class Redraw(Job[Redrawn | Refused]):
    """Without `corrections` it is the section as registered. With them, `picture` is a small copy of its slide."""

    folder: Path
    section_id: str
    corrections: list[Correction] | None
    picture: Array | None
    with_grid: bool
