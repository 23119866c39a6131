"""The folder that an MR to ultrasound registration writes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.io.transforms.itk import read_rigid
from prosregnet.results.folder import ResultRecord

TRANSFORM_FILE = "transform.tfm"
TRUS_ON_MR_FILE = "trus-on-mr.nii.gz"
MR_FILE = "mr/t2.nii.gz"
MR_GLAND_FILE = "mr/gland.nii.gz"


class TrusRecord(ResultRecord):
    kind: Literal["trus"] = "trus"
    metric: str
    optimizer: str
    seed: int
    gland_centre_lps: tuple[float, float, float]
    """On the MR."""
    added_blur_mm: dict[str, float]
    landmark_errors_mm: list[float] = []


@dataclass(frozen=True, eq=False)
class TrusResult:
    folder: Path
    record: TrusRecord
    mr_to_trus: Array
    """The 4 × 4 matrix from MR points to ultrasound points, in LPS millimetres."""

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(folder, TrusRecord.read(folder), read_rigid(folder / TRANSFORM_FILE).affine)

    def map_points(self, points: ArrayLike, to: str) -> Array:
        """Carry (n, 3) LPS points to `trus` from the MR, or to `mr` from the ultrasound."""
        if to not in ("trus", "mr"):
            raise InputError(f"An MR to ultrasound result has no frame {to!r}. Choose trus or mr.")
        return apply_affine(self.mr_to_trus if to == "trus" else np.linalg.inv(self.mr_to_trus), points)
