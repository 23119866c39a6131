"""Jobs of the TumorBoardReview module."""

from dataclasses import dataclass
from pathlib import Path

from prosregnet.findings.detection import OverlapRule
from prosregnet.geometry.affine import Array
from prosregnet.worker.wire import Job


@dataclass(frozen=True)
class FindResults(Job[list[Path]]):
    """The histology results in a folder or below it. Damaged ones are listed too, so that no patient goes missing."""

    folder: Path


@dataclass(frozen=True)
class WriteDemo(Job[list[Path]]):
    folder: Path


@dataclass(frozen=True)
class WriteReport(Job[Path]):
    folder: Path
    rule: OverlapRule


@dataclass(frozen=True)
class ReadDetail(Job[Array]):
    """A window of a section's level, from the original slide."""

    folder: Path
    registered_at: int
    section_id: str
    slide_folders: tuple[Path, ...]
    corner_mm: Array
    pixel_mm: float
    size: tuple[int, int]
