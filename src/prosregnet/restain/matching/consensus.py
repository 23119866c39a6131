"""From many patch matches, some of them wrong, to one correction."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from prosregnet.geometry.affine import Array, affine_from, apply_affine, screen_turn
from prosregnet.restain.matching.patches import PatchMatches

Weighting = Callable[[PatchMatches], tuple[Array, Array]]
"""Gives the weights of the patches' offsets, and those of their angles."""


def kernel_density(samples: Array) -> Array:
    """The Gaussian kernel density at each of (n, d) samples, scaled to at most 1, by Scott's rule."""
    count, dimensions = samples.shape
    bandwidth = np.sqrt(samples.var(axis=0).mean()) * count ** (-1 / (dimensions + 4)) + 1e-9
    squared = ((samples[:, None] - samples) ** 2).sum(axis=2)
    # A sample's own kernel is left out, or a lone outlier would always keep some weight.
    density: Array = np.exp(-squared / (2 * bandwidth**2)).sum(axis=1) - 1 + 1e-9
    return density / float(density.max())


def density_weights(matches: PatchMatches) -> tuple[Array, Array]:
    return kernel_density(matches.offsets), kernel_density(matches.angles_rad[:, None])


def regress_across_levels(levels: Sequence[PatchMatches], weighting: Weighting = density_weights) -> Array:
    """The rigid correction of Jiang et al. (2019), as a matrix in fixed pixels.

    An offset in a level's own pixels is the level-0 offset times that level's resolution. The weighted line through
    the origin has the level-0 offset as its slope, so finer levels count for more.
    """
    levels = [found for level in levels if len(found := level.where(np.isfinite(level.distances)))]
    if not levels:
        return np.eye(3)
    offset_weights, angle_weights = (np.concatenate(part) for part in zip(*map(weighting, levels), strict=True))
    resolutions = np.concatenate([np.full(len(level), 1 / level.downsample) for level in levels])
    centres = np.concatenate([level.centres for level in levels])
    level_offsets = np.concatenate([level.offsets / level.downsample for level in levels])
    leverage = offset_weights * resolutions**2
    offset = (offset_weights * resolutions) @ level_offsets / leverage.sum()
    angle_rad = np.average(np.concatenate([level.angles_rad for level in levels]), weights=angle_weights)
    pivot = np.average(centres, axis=0, weights=leverage)
    turn = screen_turn(-np.degrees(angle_rad))[:2, :2]
    return affine_from(turn, pivot + offset - turn @ pivot)


def fit_correction(matches: PatchMatches, *, shear: bool = True) -> Array | None:
    """The affine that the matches agree on, in fixed pixels; None if fewer than four do."""
    if len(matches) < 4:
        return None
    centres, targets = matches.centres.copy(), matches.centres + matches.offsets
    rough, inliers = cv2.estimateAffinePartial2D(centres, targets, ransacReprojThreshold=3 * matches.downsample)
    if rough is None or inliers.sum() < 4:
        return None
    correction = np.vstack([rough, [0, 0, 1]])
    middle = centres.mean(axis=0)
    radius = np.sqrt(centres.var(axis=0).sum()) + matches.downsample
    x, y = ((centres - middle) / radius).T
    one, zero = np.ones_like(x), np.zeros_like(x)
    # Shift, scale, turn and two shears. The shears are held back, for tissue that lies along a line.
    design = np.stack([np.column_stack([one, zero, x, -y, x, y]), np.column_stack([zero, one, y, x, -y, x])], axis=1)
    restraint = np.diag([0, 0, 1e-6, 1e-6, *[1e-3 if shear else 1e6] * 2])
    for _ in range(10):
        misses = np.linalg.norm(apply_affine(correction, centres) - targets, axis=1)
        spread = np.clip(2.5 * np.median(misses), 0.3 * matches.downsample, 5 * matches.downsample)
        weights = 1 / (1 + (misses / spread) ** 2) ** 2
        weights /= weights.sum()
        normal = np.einsum("n,nai,naj->ij", weights, design, design) + restraint
        *shift, scale, turn, first, second = np.linalg.solve(
            normal, np.einsum("n,nai,na->i", weights, design, matches.offsets)
        )
        change = np.array([[scale + first, second - turn], [second + turn, scale - first]]) / radius
        correction = affine_from(np.eye(2) + change, shift - change @ middle)
    return correction
