"""The default metric: the surface error to expect of a pose, given what the networks read from the two scans."""

from dataclasses import dataclass

import numpy as np

from prosregnet.geometry.affine import Array, affine_from
from prosregnet.networks.tre_regressor import MAX_ERROR_MM
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.pose import carry, surface_error_mm
from prosregnet.trus.reading import Reading
from prosregnet.trus.sampling import Sampler, as_tensor


@dataclass(frozen=True)
class Calibration:
    """Chosen on training patients whom the network in use had not seen; see benchmarks/trus_calibration.py."""

    floor_mm: float
    """The error that remains where the networks see none."""
    surface_weight: float
    contour_share: float
    """How far the gland's centre is moved from the networks' place towards the ultrasound contour's."""


FROM_IMAGE = Calibration(floor_mm=4.3, surface_weight=0.3, contour_share=0.0)
WITH_CONTOUR = Calibration(floor_mm=3.5, surface_weight=0.3, contour_share=0.7)


class LearnedMetric:
    """Joins two disagreements: with the pose that the ultrasound's voxels vote for, and between the two surfaces."""

    def __init__(self, pair: ScanPair, reading: Reading, calibration: Calibration | None = None) -> None:
        self._pair, self._upright = pair, reading.upright
        self._calibration = calibration or (WITH_CONTOUR if pair.trus_gland else FROM_IMAGE)
        shift = ((pair.trus_gland or reading).centre_lps - reading.centre_lps) * self._calibration.contour_share
        self._voted = affine_from(np.eye(3), shift) @ reading.gland_to_lps @ np.linalg.inv(pair.gland_to_mr)
        self._trus_distance = Sampler((pair.trus_gland or reading).distance_mm, pair.device)
        # Zero on a contour, but not on the sphere that stands in for one.
        self._mr_distance_mm = pair.sample_mr_distance(as_tensor(pair.surface_mr, pair.device), "border")

    def __call__(self, poses: Array) -> Array:
        surface = self._pair.surface_mr
        gaps_mm = self._trus_distance(as_tensor(carry(poses, surface), self._pair.device), "border")
        surface_mm2 = (gaps_mm - self._mr_distance_mm).square().mean(dim=-1).cpu().numpy()
        vote_mm2 = surface_error_mm(poses, self._voted, surface) ** 2
        weight = self._calibration.surface_weight
        error_mm = np.sqrt(self._calibration.floor_mm**2 + (1 - weight / 3) * vote_mm2 + weight * surface_mm2)
        # A scan that is turned over, or no prostate at all, has no good pose near the one that the networks vote for.
        doubt = np.clip((0.9 - min(self._upright, self._pair.mr_reading.upright)) / 0.9, 0, 1)
        return np.asarray(np.hypot(error_mm, doubt * MAX_ERROR_MM))
