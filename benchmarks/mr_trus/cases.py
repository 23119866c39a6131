"""The mr-trus pairs, and the errors of a transform on one."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from prosregnet.api.parts.trus_files import read_scans
from prosregnet.geometry.affine import Array
from prosregnet.geometry.transform import Transform
from prosregnet.io.tables.landmark_pairs import read_landmark_pairs
from prosregnet.io.transforms.itk import read_rigid
from prosregnet.trus.networks import Networks, load_networks
from prosregnet.trus.pose import PointPairs, perturbed, surface_error_mm
from prosregnet.trus.scans import Scans
from prosregnet.trus.working.contour import contour_of

DATA = Path(os.environ.get("PROSREGNET_DATA", Path(__file__).parents[3] / "shared" / "data")) / "mr-trus"


@dataclass(frozen=True)
class Case:
    folder: Path
    with_both_glands: Scans
    reference: Transform
    surface_mr: Array
    landmarks: PointPairs

    @property
    def scans(self) -> Scans:
        """The usual inputs: the MR gland, and no ultrasound contour."""
        return replace(self.with_both_glands, trus_gland=None)

    def surface_error_mm(self, pose: Transform) -> float:
        return float(surface_error_mm(pose.affine, self.reference.affine, self.surface_mr))

    def landmark_error_mm(self, transform: Transform) -> float:
        return float(self.landmarks.misses_mm(transform).mean())

    def start(self, error_mm: float, rng: np.random.Generator) -> Transform:
        return Transform(perturbed(self.reference.affine, self.surface_mr, error_mm, rng))


def read_case(folder: Path) -> Case:
    scans = read_scans(*(folder / f"{name}.nii.gz" for name in ("mr", "trus", "mr_gland", "trus_gland")))
    reference, landmarks = read_rigid(folder / "reference.tfm"), read_landmark_pairs(folder / "landmarks.csv")
    return Case(folder, scans, reference, contour_of(scans.mr_gland).surface_lps, PointPairs(*landmarks))


def read_cases(split: str = "validation") -> list[Case]:
    return [read_case(folder) for folder in sorted((DATA / split).iterdir())]


def networks() -> Networks:
    """The shipped networks, or those in the folder that PROSREGNET_TRUS_WEIGHTS names."""
    folder = os.environ.get("PROSREGNET_TRUS_WEIGHTS")
    return load_networks(Path(folder) if folder else None, "cpu")


def mean_and_spread(values: Sequence[float]) -> str:
    return f"{np.mean(values):.2f} ± {np.std(values, ddof=1):.2f}"
