"""The folder that an MR to ultrasound registration writes."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from statistics import fmean
from typing import Literal, Self

import numpy as np
import scipy
from numpy.typing import ArrayLike
from pydantic import BaseModel, computed_field, model_validator

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.transform import Transform
from prosregnet.io.tables.points import LPS_COLUMNS
from prosregnet.io.tables.spreadsheets import write_table
from prosregnet.io.transforms.itk import read_rigid, read_transform
from prosregnet.io.volumes.volume import read_volume
from prosregnet.results.folder import ResultRecord
from prosregnet.results.reasons import Reason, State, state_of
from prosregnet.results.showing.notebooks import ShownInNotebooks

TRANSFORM_FILE = "transform.tfm"
ELASTIC_FILE = "transform.h5"
TRUS_ON_MR_FILE = "trus-on-mr.nii.gz"
TRUS_GLAND_FILE = "trus-gland.nii.gz"
MR_FILE = "mr/t2.nii.gz"
MR_GLAND_FILE = "mr/gland.nii.gz"
MARGINS_FILE = "mr/margins.nii.gz"
MR_TARGETS_FILE = "mr/targets.nii.gz"
TARGETS_ON_TRUS, CORES_ON_MR = "targets-on-trus", "cores-on-mr"
"""Each is the stem of a table, and of a mask if one was given."""

GOOD_BELOW_MM = 5.0
REVIEW_ABOVE_MM = 7.0
RANGE_ONLY_WITHIN_MM = 1.0
"""At the likeliest pose the expected error hardly tells good results from bad ones, so only its range is shown."""
# One pair cannot see a turn about itself.
_PAIRS_TO_VERIFY = 2

Point = tuple[float, float, float]
PointKind = Literal["target", "core", "landmark", "guide"]


class Verification(StrEnum):
    NOT_VERIFIED = "not verified"
    GOOD = "good"
    FAIR = "fair"
    POOR = "poor"


class MeasuredError(BaseModel):
    """How far point pairs miss, where they had no say in the transform that they measure."""

    landmark_errors_mm: list[float] = []
    guide_errors_mm: list[float] = []
    """Each with that pair left out."""
    landmarks_that_steered: list[int] = []
    """The places of landmarks that are also guide pairs, and so measure nothing."""
    repeated_pairs: int = 0
    """How many of the measuring pairs mark a place that another already does."""

    @property
    def mean_mm(self) -> float | None:
        """Of the landmarks or of the guide pairs, whichever is worse."""
        return max((fmean(errors_mm) for errors_mm in self._independent if errors_mm), default=None)

    @property
    def verification(self) -> Verification:
        every_mm = [error_mm for errors_mm in self._independent for error_mm in errors_mm]
        if self.mean_mm is not None and self.mean_mm > REVIEW_ABOVE_MM:
            return Verification.POOR
        if self.mean_mm is None or len(every_mm) - self.repeated_pairs < _PAIRS_TO_VERIFY:
            return Verification.NOT_VERIFIED
        is_good = self.mean_mm < GOOD_BELOW_MM and max(every_mm) < 2 * GOOD_BELOW_MM
        return Verification.GOOD if is_good else Verification.FAIR

    @property
    def verifies(self) -> bool:
        return self.verification in (Verification.GOOD, Verification.FAIR)

    @property
    def reasons(self) -> list[Reason]:
        if self.verification != Verification.POOR:
            return []
        text = f"The measured error is {self.mean_mm:.1f} mm. Check each pair's points and the overlay, then the pose."
        return [Reason(code="measured-error", text=text)]

    def state_with(self, reasons: list[Reason]) -> State:
        state = state_of(reasons)
        return State.NOT_VERIFIED if state == State.PASSED and not self.verifies else state

    @property
    def _independent(self) -> tuple[list[float], list[float]]:
        steered = set(self.landmarks_that_steered)
        landmarks_mm = [each for place, each in enumerate(self.landmark_errors_mm) if place not in steered]
        return landmarks_mm, self.guide_errors_mm


class MarkedPoint(BaseModel):
    """A target or core and where the transform puts it, or a point pair as it was given."""

    kind: PointKind
    name: str
    mr_lps: Point
    trus_lps: Point
    margin_mm: float | None = None


class TrusRecord(ResultRecord):
    kind: Literal["trus"] = "trus"
    id: str = ""
    metric: str
    optimizer: str
    seed: int
    deformable: bool = False
    gland_centre_lps: Point
    """On the MR."""
    added_blur_mm: dict[str, float]
    landmark_errors_mm: list[float] = []
    guide_errors_mm: list[float] = []
    landmarks_that_steered: list[int] = []
    repeated_pairs: int = 0
    points: list[MarkedPoint] = []

    @property
    def measured(self) -> MeasuredError:
        return MeasuredError.model_validate(self, from_attributes=True)

    @property
    def shown_estimate_mm(self) -> float | None:
        is_telling = self.measures.get("from_likeliest_pose_mm", 0) > RANGE_ONLY_WITHIN_MM
        return self.measures["estimated_tre_mm"] if is_telling else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def state(self) -> State:
        return self.measured.state_with(self.reasons)

    @model_validator(mode="after")
    def _heed_the_measured_error(self) -> Self:
        """Format 1 stored its landmarks' errors, but raised no reason on them."""
        self.reasons += [reason for reason in self.measured.reasons if reason not in self.reasons]
        return self


@dataclass(frozen=True, eq=False)
class TrusResult(ShownInNotebooks):
    folder: Path
    record: TrusRecord
    transform: Transform
    """From MR points to ultrasound points, with the elastic stage if there is one."""

    @classmethod
    def load(cls, folder: Path) -> Self:
        record = TrusRecord.read(folder)
        if record.deformable:
            return cls(folder, record, read_transform(folder / ELASTIC_FILE, 3))
        return cls(folder, record, read_rigid(folder / TRANSFORM_FILE))

    @property
    def mr_to_trus(self) -> Array:
        """The rigid part, as a 4 × 4 matrix from MR points to ultrasound points in LPS millimetres."""
        return self.transform.affine

    def map_points(self, points: ArrayLike, to: str) -> Array:
        """Carry (n, 3) LPS points to `trus` from the MR, or to `mr` from the ultrasound."""
        if to not in ("trus", "mr"):
            raise InputError(f"An MR to ultrasound result has no frame {to!r}. Choose trus or mr.")
        return self.transform.fixed_to_moving(points) if to == "trus" else self.transform.moving_to_fixed(points)

    def margins_mm(self, points_mr: ArrayLike) -> Array:
        """The radius that holds each point's error nine times in ten. NaN far from the gland, and in format 1."""
        points_mr = np.reshape(np.asarray(points_mr, float), (-1, 3))
        if not (self.folder / MARGINS_FILE).exists():
            return np.full(len(points_mr), np.nan)
        margins = read_volume(self.folder / MARGINS_FILE)
        index = apply_affine(margins.grid.lps_to_index, points_mr).T[::-1]
        return np.asarray(scipy.ndimage.map_coordinates(margins.array, index, float, order=1, cval=np.nan))


def write_carried_points(path: Path, names: list[str], points_lps: Array, margins_mm: Array, state: State) -> None:
    margins = ["" if np.isnan(each) else f"{each:.1f}" for each in margins_mm]
    rows = [
        [name, *point, margin, state] for name, point, margin in zip(names, points_lps.tolist(), margins, strict=True)
    ]
    write_table(path, ["name", *LPS_COLUMNS, "margin_mm", "state"], rows)
