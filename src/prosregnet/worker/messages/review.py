"""Jobs of the TumorBoardReview module."""

from dataclasses import dataclass
from pathlib import Path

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


@dataclass(frozen=True)
class TakeVerdicts(Job[tuple[int, list[str]]]):
    """Answers how many of the results took any, and the problems of those that could not."""

    files: list[Path]
    folders: list[Path]


@dataclass(frozen=True)
class RunStudy(Job[tuple[Path, str]]):
    """Answers the study's page, and how many cases it counted."""

    cohort: Path
    out: Path
    include_flagged: bool


@dataclass(frozen=True)
class Export(Job[tuple[list[str], list[str]]]):
    """Answers the notes on the files, and the problems of cases that were passed over."""

    folder: Path
    out: Path
    format: str
    source: Path | None
    include_flagged: bool


@dataclass(frozen=True)
class ReadDetail(Job[Array]):
    """A window of one level, from the original slides of its sections."""

    folder: Path
    registered_at: int
    section_ids: tuple[str, ...]
    stain: str
    """Empty for their own."""
    slide_folders: tuple[Path, ...]
    corner_mm: Array
    pixel_mm: float
    size: tuple[int, int]
