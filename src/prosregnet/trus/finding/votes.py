"""The networks' several votes on the pose, joined into the belief that a contour and point pairs start from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation
from torch import Tensor

from prosregnet.geometry.affine import Array, affine_from
from prosregnet.geometry.transform import Transform
from prosregnet.trus.belief import Belief, Gland
from prosregnet.trus.calibration import Calibration, VoteShares
from prosregnet.trus.deformation import weight_covariance
from prosregnet.trus.pose import rigid_slopes

# The share of the variance that follows the votes' disagreement.
_DISCORD_SHARE = 0.25
# Of a scan that is turned over, or no prostate at all.
_LOST_SPREADS = np.array([10.0, 10.0, 10.0, 30.0, 30.0, 30.0])
# Each sign's most, as a logarithm, and where it has half of that.
_UNEASE, _HALF_UNEASE_AT = np.array([0.55, 0.23]), np.array([1.5, 0.001])
_OVERLAYS = 60
_OVERLAY_STEP_RADII = 0.35
DEGREES_TO_RADIANS = np.array([1.0, 1.0, 1.0, *np.radians([1.0] * 3)])


@dataclass(frozen=True, eq=False)
class Votes:
    """Along the ultrasound's axes, as the networks viewed it."""

    axes: Array
    centres_mm: Array
    """A column each for the U-Nets' voxels, their outline and the pose regressor."""
    turns_deg: Array
    """A column each for the U-Nets and the regressor."""
    discord_mm: Array
    """Between a U-Net's mirrored passes, its two centres, and its outline's centre and the regressor's.

    Each is taken network by network, since the calibration can read a training pair with only one.
    """
    upright: float

    def joined(self, shares: VoteShares) -> Array:
        """The gland's centre, then its turn in degrees."""
        centre_mm = (shares.centre * self.centres_mm).sum(axis=1) + shares.centre_offset_mm
        pulls_deg = shares.turn * (self.turns_deg - shares.usual_turn_deg[:, None])
        return np.concatenate([centre_mm, shares.usual_turn_deg + pulls_deg.sum(axis=1)])


def belief_from(votes: Votes, gland: Gland, calibration: Calibration) -> Belief:
    """The more the votes disagree, the wider it is."""
    shares = calibration.votes
    joined = votes.joined(shares)
    to_trus = affine_from(votes.axes) @ affine_from(
        Rotation.from_rotvec(joined[3:], degrees=True).as_matrix(), joined[:3]
    )
    discord = np.mean((votes.discord_mm / shares.usual_discord_mm) ** 2)
    lost = np.clip(1 - votes.upright / 0.9, 0, 1)
    variances = shares.spreads**2 * (1 + _DISCORD_SHARE * (discord - 1)) + (lost * _LOST_SPREADS) ** 2
    return Belief(
        gland,
        Transform(to_trus @ np.linalg.inv(gland.to_mr)),
        calibration.pressure,
        block_diag(np.diag(variances * DEGREES_TO_RADIANS**2), weight_covariance(calibration.pressure)),
        calibration.pair_noise_mm,
    )


def unease(size_surprise: float, unseen_share: float) -> float:
    """How much wider the belief is where the two glands differ in size, or part of one lies beyond the fan."""
    signs = np.array([size_surprise, max(unseen_share, 0)])
    return float(np.exp(_UNEASE @ (signs / (signs + _HALF_UNEASE_AT))))


def overlay_step(belief: Belief, errors_of: Callable[[Array], Tensor]) -> Array:
    """The step to the pose that the two-channel network believes in.

    That network tells how far an overlay is from the truth, but not which way. Asked about overlays all round the
    belief, its answers fix one pose, as distances to beacons fix a place.
    """
    radius_mm = belief.gland.radius_mm
    unit = np.array([*[radius_mm] * 3, 1.0, 1.0, 1.0])
    steps = _OVERLAY_STEP_RADII * _directions() * unit
    errors_mm = errors_of(np.array([belief.stepped(step).pose.affine for step in steps])).cpu().numpy()
    slopes = rigid_slopes(belief.gland.offsets_mm(belief.gland.error_points_mr[::10]))

    def misfit(found: Array) -> Array:
        distances_mm = np.linalg.norm(slopes @ (steps - found[:6] * unit).T, axis=1).mean(axis=0)
        # The last number is the network's bias. The pull to zero settles what its answers leave open.
        return np.concatenate([distances_mm + found[6] - errors_mm, 5 * found[:6]])

    return np.asarray(least_squares(misfit, np.zeros(7)).x[:6] * unit)


@cache
def _directions() -> Array:
    """Unit steps in opposite pairs, each with its mirror image, so that no side is favoured."""
    drawn = np.random.default_rng(0).normal(size=(_OVERLAYS // 4, 6))
    drawn = np.linalg.solve(np.linalg.cholesky(drawn.T @ drawn), drawn.T).T
    drawn = np.concatenate([drawn, drawn * [-1, 1, 1, 1, -1, -1]])
    drawn /= np.linalg.norm(drawn, axis=1, keepdims=True)
    return np.concatenate([drawn, -drawn])
