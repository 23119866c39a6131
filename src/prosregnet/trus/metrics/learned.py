"""The default metric: the surface error to expect of a pose, given what the networks read from the two scans."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from prosregnet.geometry.affine import Array, affine_from
from prosregnet.networks.tre_regressor import MAX_ERROR_MM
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
    surface_weight: float
    outline_share: float
    """How far the voted centre is moved towards the centre of the ultrasound's contour, or of the surface read."""
    usual_tilt_share: float
    """How far the voted tilt, which the scans show only faintly, is moved towards the usual one."""


FROM_IMAGE = Calibration(
    floor_mm=4.7, interval_mm=(-8.0, 5.0), surface_weight=0.3, outline_share=0.7, usual_tilt_share=0.5
)
WITH_CONTOUR = Calibration(
    floor_mm=3.7, interval_mm=(-6.0, 4.0), surface_weight=0.3, outline_share=0.7, usual_tilt_share=0.5
)
# The training pairs' mean about the L and P axes: a probe tips the gland forward.
_USUAL_TILT_DEG = np.array([-8.7, 0.0])


class LearnedMetric:
    """Joins two disagreements: with the pose that the ultrasound's voxels vote for, and between the two surfaces."""

    def __init__(self, pair: ScanPair, reading: Reading, calibration: Calibration | None = None) -> None:
        self._pair, self._upright = pair, reading.upright
        self.calibration = calibration or (WITH_CONTOUR if pair.trus_gland else FROM_IMAGE)
        self.likeliest_pose = _likeliest_pose(pair, reading, self.calibration)
        self._trus_distance = Sampler((pair.trus_gland or reading).distance_mm, pair.device)
        # Zero on a contour, but not on the sphere that stands in for one.
        self._mr_distance_mm = pair.sample_mr_distance(as_tensor(pair.surface_mr, pair.device), "border")

    def __call__(self, poses: Array) -> Array:
        surface = self._pair.surface_mr
        gaps_mm = self._trus_distance(as_tensor(carry(poses, surface), self._pair.device), "border")
        surface_mm2 = (gaps_mm - self._mr_distance_mm).square().mean(dim=-1).cpu().numpy()
        vote_mm2 = surface_error_mm(poses, self.likeliest_pose, surface) ** 2
        weight = self.calibration.surface_weight
        error_mm = np.sqrt(self.calibration.floor_mm**2 + (1 - weight / 3) * vote_mm2 + weight * surface_mm2)
        # A scan that is turned over, or no prostate at all, has no good pose near the one that the networks vote for.
        doubt = np.clip((0.9 - min(self._upright, self._pair.mr_reading.upright)) / 0.9, 0, 1)
        return np.asarray(np.hypot(error_mm, doubt * MAX_ERROR_MM))


def _likeliest_pose(pair: ScanPair, reading: Reading, calibration: Calibration) -> Array:
    outline_lps = pair.trus_gland.centre_lps if pair.trus_gland else reading.outline_centre_lps
    centre_lps = reading.centre_lps + calibration.outline_share * (outline_lps - reading.centre_lps)
    axes = reading.distance_mm.grid.direction
    turn_deg = Rotation.from_matrix(np.linalg.solve(axes, reading.gland_to_lps[:3, :3])).as_rotvec(degrees=True)
    turn_deg[:2] += calibration.usual_tilt_share * (_USUAL_TILT_DEG - turn_deg[:2])
    gland_to_trus = affine_from(axes @ Rotation.from_rotvec(turn_deg, degrees=True).as_matrix(), centre_lps)
    return np.asarray(gland_to_trus @ np.linalg.inv(pair.gland_to_mr))
