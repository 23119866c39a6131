"""The mr-trus pairs, and the errors of a pose on one."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from prosregnet.api.trus import read_scans
from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.io.tables.landmark_pairs import read_landmark_pairs
from prosregnet.io.transforms.itk import read_rigid
from prosregnet.training.trus.cases import read_pairs
from prosregnet.training.trus.descent import PATCHES_PER_PAIR, fit_regressor, trus_examples
from prosregnet.training.trus.recipe import held_out_fold
from prosregnet.trus.contour import contour_of
from prosregnet.trus.networks import FOLDS, Networks, load_networks
from prosregnet.trus.pose import perturbed, surface_error_mm
from prosregnet.trus.scans import Scans

DATA = Path(os.environ.get("PROSREGNET_DATA", Path(__file__).parents[3] / "shared" / "data")) / "mr-trus"


@dataclass(frozen=True)
class Case:
    folder: Path
    with_both_glands: Scans
    reference: Array
    surface_mr: Array
    landmarks: tuple[Array, Array]

    @property
    def scans(self) -> Scans:
        """The usual inputs: the MR gland, and no ultrasound contour."""
        return replace(self.with_both_glands, trus_gland=None)

    def surface_error_mm(self, pose: Array) -> float:
        return float(surface_error_mm(pose, self.reference, self.surface_mr))

    def landmark_error_mm(self, pose: Array) -> float:
        return float(np.linalg.norm(apply_affine(pose, self.landmarks[0]) - self.landmarks[1], axis=1).mean())

    def start(self, error_mm: float, rng: np.random.Generator) -> Array:
        return perturbed(self.reference, self.surface_mr, error_mm, rng)


def read_case(folder: Path) -> Case:
    scans = read_scans(*(folder / f"{name}.nii.gz" for name in ("mr", "trus", "mr_gland", "trus_gland")))
    reference, landmarks = read_rigid(folder / "reference.tfm").affine, read_landmark_pairs(folder / "landmarks.csv")
    return Case(folder, scans, reference, contour_of(scans.mr_gland).surface_lps, landmarks)


def read_cases(split: str = "validation") -> list[Case]:
    return [read_case(folder) for folder in sorted((DATA / split).iterdir())]


def networks() -> Networks:
    """The shipped networks, or those in the folder that PROSREGNET_TRUS_WEIGHTS names."""
    folder = os.environ.get("PROSREGNET_TRUS_WEIGHTS")
    return load_networks(Path(folder) if folder else None, "cpu")


def blind_networks(cases: list[Case]) -> list[Networks]:
    """For each training case, the one U-Net that never saw its patient, and a pose regressor fitted without it too."""
    pairs, folds = read_pairs(DATA / "train"), held_out_fold([case.folder for case in cases])
    blind = []
    for fold in range(FOLDS):
        seen = [pair for pair, held_out in zip(pairs, folds, strict=True) if held_out != fold]
        examples = partial(trus_examples, count=PATCHES_PER_PAIR, rng=np.random.default_rng(0))
        blind.append(replace(networks(), trus=(networks().trus[fold],), trus_pose=fit_regressor(seen, examples)))
    return [blind[fold] for fold in folds]


def mean_and_spread(values: Sequence[float]) -> str:
    return f"{np.mean(values):.2f} ± {np.std(values, ddof=1):.2f}"
