"""The folders that the MR to ultrasound networks are trained from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from prosregnet.errors import InputError, Problems
from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.transforms.itk import read_rigid
from prosregnet.io.volumes.volume import read_volume
from prosregnet.trus.networks import FOLDS
from prosregnet.trus.working.contour import Contour, contour_of, log_sizes, radius_mm
from prosregnet.trus.working.resolution import blur_of, prepare_scan, to_working_grid
from prosregnet.trus.working.sampling import CPU, Sampler, as_tensor

REFERENCE_FILE = "reference.tfm"


@dataclass(frozen=True)
class LabelledScan:
    intensity: Sampler
    distance_mm: Sampler
    grid: VolumeGrid
    centre_lps: Array
    """Where the MR gland's centre lies in this scan."""

    def tensor(self, values: ArrayLike | Tensor) -> Tensor:
        """On the scan's device."""
        return as_tensor(values, self.intensity.device)


@dataclass(frozen=True)
class TrainingPair:
    folder: Path
    mr: LabelledScan
    trus: LabelledScan
    mr_to_trus: Array
    surface_mr: Array
    radius_mm: float
    sizes: Array
    """The MR gland's `log_sizes`."""


def find_pairs(data: Path) -> list[Path]:
    found = sorted(path.parent for path in data.rglob(REFERENCE_FILE))
    folders = [each for each in found if "validation" not in map(str.casefold, each.parts + each.resolve().parts)]
    if not folders:
        raise InputError(
            f"{data} holds no training pairs. Each needs a folder, outside any named validation, with mr.nii.gz, "
            f"mr_gland.nii.gz, trus.nii.gz, trus_gland.nii.gz and {REFERENCE_FILE}."
        )
    return folders


def usual_blur_mm(folders: list[Path]) -> float:
    """The median blur of the MRs or of the ultrasounds, whichever is greater, to the nearest half millimetre."""
    blurs_mm, problems = [], Problems()
    for folder in folders:
        with problems.about():
            blurs_mm.append([blur_of(to_working_grid(read_volume(folder / f"{n}.nii.gz"))) for n in ("mr", "trus")])
    problems.raise_any()
    return round(2 * float(np.median(blurs_mm, axis=0).max())) / 2


def patient_of(folder: Path) -> str:
    """Folders named alike up to a hyphen are one patient's."""
    return folder.name.split("-")[0]


def held_out_fold(folders: list[Path]) -> list[int]:
    """The network that does not train on each folder."""
    patients = list(map(patient_of, folders))
    return [rank % FOLDS for rank in np.unique(patients, return_inverse=True)[1].tolist()]


def read_pairs(folders: list[Path], blur_mm: float, device: torch.device = CPU) -> list[TrainingPair]:
    pairs, problems = [], Problems()
    for folder in folders:
        with problems.about():
            pairs.append(_read_pair(folder, blur_mm, device))
    problems.raise_any()
    return pairs


def _read_pair(folder: Path, blur_mm: float, device: torch.device) -> TrainingPair:
    mr_to_trus = read_rigid(folder / REFERENCE_FILE).affine
    mr_gland, trus_gland = (_read_contour(folder / f"{name}_gland.nii.gz") for name in ("mr", "trus"))
    mr = _read_scan(folder / "mr.nii.gz", mr_gland, mr_gland.centre_lps, blur_mm, device)
    trus = _read_scan(
        folder / "trus.nii.gz", trus_gland, apply_affine(mr_to_trus, mr_gland.centre_lps), blur_mm, device
    )
    return TrainingPair(
        folder,
        mr,
        trus,
        mr_to_trus,
        mr_gland.surface_lps,
        radius_mm(mr_gland.volume_ml),
        log_sizes(mr_gland.distance_mm),
    )


def _read_contour(path: Path) -> Contour:
    contour = contour_of(read_volume(path))
    if contour is None:
        raise InputError(f"{path} is empty. Outline the gland, or leave this pair out.")
    return contour


def _read_scan(path: Path, gland: Contour, centre_lps: Array, blur_mm: float, device: torch.device) -> LabelledScan:
    volume = prepare_scan(read_volume(path), blur_mm).volume
    return LabelledScan(Sampler(volume, device), Sampler(gland.distance_mm, device), volume.grid, centre_lps)
