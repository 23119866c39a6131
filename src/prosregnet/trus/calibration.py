"""What was measured on the pairs that the networks learned from. `train trus` stores it beside their weights."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

from prosregnet.geometry.affine import Array

Numbers = Annotated[
    Array, PlainValidator(lambda given: np.array(given, float)), PlainSerializer(lambda array: array.round(5).tolist())
]


class _Fitted(BaseModel):
    model_config = ConfigDict(frozen=True, arbitrary_types_allowed=True)


class VoteShares(_Fitted):
    """How the networks' votes make one pose. Rows are the L, P and S axes."""

    centre: Numbers
    """Of the U-Nets' voxels, of their outline and of the pose regressor."""
    centre_offset_mm: Numbers
    usual_turn_deg: Numbers
    """The probe tilts the gland forward."""
    turn: Numbers
    """How far the usual turn is moved towards the U-Nets' and towards the regressor's."""
    overlay: float = 0.0
    """How far that pose is then moved towards the two-channel network's."""
    spreads: Numbers
    """The root mean square error that is left: millimetres along each axis, then degrees about it."""
    usual_discord_mm: Numbers


class SizeMatch(_Fitted):
    """How a gland's three sizes on the MR follow from those on the ultrasound. Both are logarithms."""

    slopes: Numbers
    scatter: Numbers
    """The covariance that the slopes leave."""
    usual_sizes: Numbers
    usual_scatter: Numbers
    """The covariance among all patients."""
    limit: float
    """The `mismatch` that few sound pairs exceed."""

    def surprise(self, mr_sizes: Array, trus_sizes: Array) -> float:
        """How far the MR's sizes lie from those that the ultrasound leads one to expect, in standard deviations."""
        gaps = mr_sizes - np.append(trus_sizes, 1) @ self.slopes
        return float(np.sqrt(gaps @ np.linalg.solve(self.scatter, gaps)))

    def mismatch(self, mr_sizes: Array, trus_sizes: Array) -> float:
        """Rises with the log odds that the two glands are different patients'."""
        gaps = mr_sizes - self.usual_sizes
        return self.surprise(mr_sizes, trus_sizes) ** 2 - float(gaps @ np.linalg.solve(self.usual_scatter, gaps))


class ByContour(_Fitted):
    """What differs between an ultrasound with a contour and one without."""

    size_match: SizeMatch
    error_scale: float
    margin_scale: float


class Calibration(_Fitted):
    blur_mm: float
    """Sharper scans are blurred to this."""
    fan_mm: Numbers
    """The usual extent of the ultrasound's fan along L, P and S."""
    width_ratio: tuple[float, float]
    """The gland's width on the ultrasound over that on the MR at 50 mL, and the power of the volume that it follows."""
    votes: VoteShares
    pressure: Numbers
    """How the probe usually deforms the gland, as weights of the modes in `deformation.py`."""
    pair_noise_mm: Numbers
    """How far a person's point pair misses under the true pose, outward from the gland's centre and across."""
    from_image: ByContour
    with_contour: ByContour
