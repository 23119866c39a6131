"""Registering, saving and exporting for the ProsRegNet module."""

from dataclasses import dataclass
from pathlib import Path

from prosregnet.geometry.affine import Mask
from prosregnet.histology.case.model import Case
from prosregnet.io.volumes.sources import VolumeSource
from prosregnet.io.volumes.volume import Volume
from prosregnet.results.verdicts import Verdicts
from prosregnet.worker.wire import Job


@dataclass(frozen=True, eq=False)
class VolumeFile:
    path: Path
    volume: Volume


@dataclass(frozen=True, eq=False)
class MaskFile:
    path: Path
    mask: Mask
    size: tuple[int, int]


@dataclass(frozen=True, eq=False)
class AnnotationFile:
    """A copy of `original`, with the `edited` classes replaced."""

    path: Path
    original: Path
    image: Path | None
    edited: dict[str, Mask]
    size: tuple[int, int]


SceneFiles = list[VolumeFile | MaskFile | AnnotationFile]


@dataclass(frozen=True)
class SceneCase:
    """A case whose `files` exist only in the scene so far."""

    case: Case
    files: SceneFiles


@dataclass(frozen=True)
class Guess:
    """Where a section lies, and which way up."""

    mri_position_lps: tuple[float, float, float]
    flip: bool
    rotation_deg: float
    flip_confidence: float | None
    normal_lps: tuple[float, float, float]
    position: str | None


@dataclass(frozen=True)
class Suggest(Job[list[Guess]]):
    case: SceneCase
    device: str


@dataclass(frozen=True, eq=False)
class Registered:
    archive: bytes
    """The result folder as a ZIP file, for a saved scene."""
    histology: Volume


@dataclass(frozen=True)
class Register(Job[Registered]):
    """Verdicts are left out: the module holds them until the result is saved."""

    case: SceneCase
    out: Path
    method: str
    device: str
    output_pixel_um: float | None


@dataclass(frozen=True)
class SaveCase(Job[None]):
    case: SceneCase
    path: Path


@dataclass(frozen=True)
class SaveResult(Job[Verdicts]):
    """Copy a result to `out`. The answer is the verdicts written, which keep what others have added there since."""

    folder: Path
    verdicts: Verdicts
    out: Path
    last_saved: Verdicts


@dataclass(frozen=True)
class Export(Job[list[str]]):
    """The answer is what to tell the user."""

    folder: Path
    verdicts: Verdicts
    out: Path
    format: str
    dicom: VolumeSource | None
    """The series of a T2 that the module did not itself load from DICOM."""


@dataclass(frozen=True)
class RegisterCohort(Job[None]):
    folder: Path
    out: Path
    method: str
    device: str
