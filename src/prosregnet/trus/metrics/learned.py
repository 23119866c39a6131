"""The default metric: the surface error to expect of a pose, given what the networks read from the two scans."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.networks.trus.tre_regressor import MAX_ERROR_MM
from prosregnet.trus.descent import REGRESSION_SHARE
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.pose import carry, surface_error_mm
from prosregnet.trus.reading import Reading
from prosregnet.trus.sampling import Sampler, as_tensor


@dataclass(frozen=True)
class Calibration:
    """Chosen on training patients whom the network in use had not seen; see benchmarks/mr_trus/calibration.py."""

    floor_mm: float
    """The error that typically remains where the networks see none."""
    interval_mm: tuple[float, float]
    """The truth less the estimate lies within this for nine in ten results, and nine in ten poses about the truth."""
    surface_weight: float = 0.3
    regression_shares: tuple[float, float] = (REGRESSION_SHARE, 0.5)
    """How far the U-Nets' centre, and their turn, are moved towards the pose regressor's."""
    contour_share: float = 0.7
    """How far the centre is then moved towards that of the ultrasound's contour."""


FROM_IMAGE = Calibration(floor_mm=4.4, interval_mm=(-7.0, 4.0))
WITH_CONTOUR = Calibration(floor_mm=3.7, interval_mm=(-6.0, 4.0))
_OUTLINE_SHARE = 0.7
# The scans show tilt only faintly, so the vote is moved towards the training pairs' mean about the L and P axes.
_USUAL_TILT_DEG = np.array([-8.7, 0.0])
_USUAL_TILT_SHARE = 0.5


class LearnedMetric:
    """Joins two disagreements: with the likeliest pose, and between the two surfaces."""

    def __init__(self, pair: ScanPair, reading: Reading, calibration: Calibration | None = None) -> None:
        self._pair, self._upright = pair, reading.upright
        self.calibration = calibration or (WITH_CONTOUR if pair.trus_gland else FROM_IMAGE)
        self.likeliest_pose = _likeliest_pose(pair, reading, self.calibration)
        self._trus_distance = Sampler((pair.trus_gland or reading).distance_mm, pair.device)
        # A surface that was read says more of the gland's shape than of its place, so it moves to the likeliest one.
        likeliest_lps = apply_affine(self.likeliest_pose, pair.centre_mr)
        self._to_surface_mm = np.zeros(3) if pair.trus_gland else reading.outline_centre_lps - likeliest_lps
        # Zero on a contour, but not on the sphere that stands in for one.
        self._mr_distance_mm = pair.sample_mr_distance(as_tensor(pair.surface_mr, pair.device), "border")

    def __call__(self, poses: Array) -> Array:
        surface = self._pair.surface_mr
        carried = as_tensor(carry(poses, surface) + self._to_surface_mm, self._pair.device)
        gaps_mm = self._trus_distance(carried, "border")
        surface_mm2 = (gaps_mm - self._mr_distance_mm).square().mean(dim=-1).cpu().numpy()
        vote_mm2 = surface_error_mm(poses, self.likeliest_pose, surface) ** 2
        weight = self.calibration.surface_weight
        error_mm = np.sqrt(self.calibration.floor_mm**2 + (1 - weight / 3) * vote_mm2 + weight * surface_mm2)
        # A scan that is turned over, or no prostate at all, has no good pose near the one that the networks vote for.
        doubt = np.clip((0.9 - min(self._upright, self._pair.mr_reading.upright)) / 0.9, 0, 1)
        return np.asarray(np.hypot(error_mm, doubt * MAX_ERROR_MM))


def _likeliest_pose(pair: ScanPair, reading: Reading, calibration: Calibration) -> Array:
    axes = reading.distance_mm.grid.direction
    centre_lps = _towards(reading.centre_lps, reading.outline_centre_lps, _OUTLINE_SHARE)
    turn_deg = Rotation.from_matrix(np.linalg.solve(axes, reading.gland_to_lps[:3, :3])).as_rotvec(degrees=True)
    turn_deg[:2] = _towards(turn_deg[:2], _USUAL_TILT_DEG, _USUAL_TILT_SHARE)

    view = affine_from(axes, pair.trus_gland.centre_lps if pair.trus_gland else centre_lps)
    regressed_lps, regressed_turn = pair.regressed_pose(view)
    centre_share, turn_share = calibration.regression_shares
    centre_lps = _towards(centre_lps, regressed_lps, centre_share)
    turn_deg = _towards(turn_deg, regressed_turn.as_rotvec(degrees=True), turn_share)
    if pair.trus_gland:
        centre_lps = _towards(centre_lps, pair.trus_gland.centre_lps, calibration.contour_share)
    gland_to_trus = affine_from(axes @ Rotation.from_rotvec(turn_deg, degrees=True).as_matrix(), centre_lps)
    return np.asarray(gland_to_trus @ np.linalg.inv(pair.gland_to_mr))


def _towards(start: Array, goal: Array, share: float) -> Array:
    return np.asarray(start + share * (goal - start))
