"""One Gaussian belief about where the gland lies in the ultrasound and how it is deformed.

The networks start it, and a contour and point pairs each narrow it. Its mean is the result, and its covariance gives
the error of any pose and the margin of any target. Its first six numbers are a rigid step of the gland, in millimetres
and radians along the MR's axes, and the others are the weights of a deformation.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from scipy.linalg import block_diag
from scipy.spatial.transform import Rotation
from scipy.special import gammaincinv, softmax

from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.geometry.fields import smooth_step
from prosregnet.geometry.transform import Transform
from prosregnet.io.volumes.volume import Volume
from prosregnet.trus.deformation import Deformation, halfway, mode_slopes
from prosregnet.trus.pose import PointPairs, rigid_slopes, surface_error_mm
from prosregnet.trus.working.contour import distances_at

_STEPS = 3
# Of one surface point. Neighbours err together, so each counts for little.
CONTOUR_NOISE_MM = 6.0
_CONTOUR_OUTLIER_MM = 4.0
# A contour may be drawn generously all round, or a little to one side.
_CONTOUR_BIAS_MM = np.array([1.5, 0.5, 0.5, 0.5])
# The pose is now and then further off than it is believed to be. Pairs that say so must win.
_WIDENINGS, _WIDENING_ODDS = np.array([1.0, 2.0, 4.0, 8.0]), np.array([0.9, 0.07, 0.02, 0.01])
# Of a pair's usual miss. The deformation accounts for the rest.
_GUIDE_NOISE_SHARE = 0.3
# How far the gland gives way to guide pairs, against how far it usually does. A rigid pose must meet them by itself,
# while other places are found best if the deformation takes up most of what is peculiar to each pair.
STIFF, SUPPLE = 0.7, 3.0
_REFIT_SHELLS = np.array([0.5, 0.9, 1.25])
_REFIT_RIDGE_MM = 3.0
_DRAWS = 400
_TAIL_DEGREES = 12
_ERROR_POINTS = slice(None, None, 5)


@dataclass(frozen=True, eq=False)
class Gland:
    """The MR's gland."""

    to_mr: Array
    """From millimetres about its centre, along the MR's axes."""
    radius_mm: float
    surface_mr: Array
    error_points_mr: Array
    """Where errors are measured: its surface, or a sphere about it if it was given no contour."""

    def offsets_mm(self, points_mr: Array) -> Array:
        return apply_affine(np.linalg.inv(self.to_mr), points_mr)


@dataclass(frozen=True, eq=False)
class Belief:
    gland: Gland
    pose: Transform
    weights: Array
    covariance: Array
    pair_noise_mm: Array

    @property
    def deformation(self) -> Deformation:
        return Deformation(self.weights, self._to_trus, self.gland.radius_mm)

    def transform(self, *, deformable: bool) -> Transform:
        return self.deformation.after(self.pose) if deformable else self.pose

    def centred_on(self, pose: Transform) -> Self:
        """With another's word for the pose in place of its own."""
        return replace(self, pose=Transform(pose.affine))

    def widened(self, scale: float) -> Self:
        """Less sure of the pose by this factor."""
        scales = np.concatenate([np.full(6, scale), np.ones(len(self.weights))])
        return replace(self, covariance=self.covariance * np.outer(scales, scales))

    def held_near(self, pose: Transform, spreads: Array) -> Self:
        """About `pose`, and unable to move from there towards its own."""
        slopes = rigid_slopes(self.gland.offsets_mm(self.gland.error_points_mr)).reshape(-1, 6)
        back = slopes.T @ slopes @ self.centred_on(pose).step_to(self.pose)
        rigid = np.diag(spreads**2)
        rigid -= np.outer(rigid @ back, rigid @ back) / (back @ rigid @ back + 1e-9)
        return replace(self.centred_on(pose), covariance=block_diag(rigid, self.covariance[6:, 6:]))

    def step_to(self, pose: Transform) -> Array:
        motion = np.linalg.solve(self._to_trus, pose.affine @ self.gland.to_mr)
        return np.concatenate([motion[:3, 3], Rotation.from_matrix(motion[:3, :3]).as_rotvec()])

    def stepped(self, step: Array) -> Self:
        motion = affine_from(Rotation.from_rotvec(step[3:6]).as_matrix(), step[:3])
        pose = Transform(self._to_trus @ motion @ np.linalg.inv(self.gland.to_mr))
        return replace(self, pose=pose, weights=self.weights + step[6:] if len(step) > 6 else self.weights)

    def with_contour(self, distance_mm: Volume, noise_mm: float = CONTOUR_NOISE_MM) -> Self:
        """Given that the gland's surface lies where this signed distance is zero."""
        count = len(self.covariance)
        prior = block_diag(self.covariance, np.diag(_CONTOUR_BIAS_MM**2))
        step = np.zeros(len(prior))
        for _ in range(_STEPS + 1):
            points, slopes = self.stepped(step[:count]).carry(self.gland.surface_mr)
            gaps_mm, normals = distances_at(distance_mm, points + step[-3:])
            gaps_mm = gaps_mm + step[count]
            rows = np.column_stack([np.einsum("ni,nij->nj", normals, slopes), np.ones(len(points)), normals])
            weighted = rows.T / noise_mm**2 / (1 + (gaps_mm / _CONTOUR_OUTLIER_MM) ** 2)
            covariance = np.linalg.solve(np.eye(len(prior)) + prior @ weighted @ rows, prior)
            step = covariance @ weighted @ (rows @ step - gaps_mm)
        return replace(self.stepped(step[:count]), covariance=covariance[:count, :count])

    def with_pairs(self, pairs: PointPairs) -> Self:
        """The pose of a stiff gland that meets them, deformed to lie where a supple one would."""
        if not pairs:
            return self
        belief, centre_mr = self.steered(pairs, STIFF), self.gland.to_mr[:3, 3]
        shells_mr = centre_mr + _REFIT_SHELLS[:, None, None] * (self.gland.surface_mr[_ERROR_POINTS] - centre_mr)
        points_mr = np.concatenate([*shells_mr, pairs.mr_lps])
        wanted = self.steered(pairs, SUPPLE).carry(points_mr)[0]
        for _ in range(_STEPS):
            points, slopes = belief.carry(points_mr)
            rows = slopes[..., 6:].reshape(points.size, -1)
            ridged = rows.T @ rows + _REFIT_RIDGE_MM**2 * np.eye(len(self.weights))
            belief = replace(
                belief, weights=belief.weights + np.linalg.solve(ridged, rows.T @ (wanted - points).ravel())
            )
        return belief

    def steered(self, pairs: PointPairs, give: float) -> Self:
        """Moved as if deformations were `give` times their usual size. The covariance is what that move leaves."""
        if not pairs:
            return self
        noise = _GUIDE_NOISE_SHARE**2 * block_diag(*self._pair_noise(pairs.mr_lps))
        scales = np.concatenate([np.ones(6), np.full(len(self.weights), give)])
        prior, step = None, np.zeros(len(self.covariance))
        for _ in range(_STEPS):
            points, slopes = self.stepped(step).carry(pairs.mr_lps)
            rows, misses_mm = slopes.reshape(-1, len(step)), (pairs.trus_lps - points).ravel()
            prior = self._covariance_given(rows, misses_mm, noise) if prior is None else prior
            seen = (rows * scales) @ prior * scales
            gain = np.linalg.solve(seen @ rows.T + noise, seen).T
            step = gain @ (misses_mm + rows @ step)
        left = prior - gain @ (rows @ prior)
        return replace(self.stepped(step), covariance=left - (left @ rows.T - gain @ noise) @ gain.T)

    def carry(self, points_mr: Array) -> tuple[Array, Array]:
        """The points' likeliest places in the ultrasound, and those places' slopes, shaped (n, 3, numbers)."""
        offsets_mm = self.gland.offsets_mm(points_mr)
        bending = self.gland.radius_mm * mode_slopes(halfway(offsets_mm / self.gland.radius_mm, self.weights))
        bent_mm = offsets_mm + bending @ self.weights
        slopes = self._to_trus[:3, :3] @ np.concatenate([rigid_slopes(bent_mm), bending], axis=-1)
        return apply_affine(self._to_trus, bent_mm), slopes

    def surface_error_mm(self, shown: Transform) -> tuple[float, tuple[float, float]]:
        """The mean misalignment of the surface to expect of a rigid pose, and the range that holds it 9 times in 10.

        A pose far from the belief's own came from elsewhere, so it is evidence too: such poses are taken to be as
        often 2 mm off as 12. Without that, the belief's own error would be added to that of a pose that is right.
        """
        points_mr = self.gland.error_points_mr[_ERROR_POINTS]
        steps = _draws(6) @ np.linalg.cholesky(self.covariance[:6, :6]).T
        true_mm = (rigid_slopes(self.gland.offsets_mm(points_mr)) @ steps.T).transpose(2, 0, 1)
        apart_mm = (apply_affine(shown.affine, points_mr) - apply_affine(self.pose.affine, points_mr)) @ self._axes
        own_mm, errors_mm = (np.linalg.norm(true_mm - each, axis=-1).mean(axis=-1) for each in (0, apart_mm))
        floor_mm = own_mm.mean()
        distance_mm = float(surface_error_mm(shown.affine, self.pose.affine, self.gland.error_points_mr))

        independence = distance_mm**2 / (distance_mm**2 + (floor_mm / 2) ** 2)
        # In six dimensions, the room at an error grows as its fifth power.
        chances = softmax(-5 * independence * np.log(np.hypot(errors_mm, floor_mm / 2)))
        order = np.argsort(errors_mm)
        low_mm, high_mm = np.interp([0.05, 0.95], np.cumsum(chances[order]), errors_mm[order])
        # So few draws never come close to the pose itself, though the truth may.
        nearest_mm = max(distance_mm - np.quantile(own_mm, 0.95), 0)
        low_mm += smooth_step(distance_mm / floor_mm) * min(nearest_mm - low_mm, 0)
        # A move alone is no reason to be surer.
        error_mm = max(chances @ errors_mm, floor_mm + 0.1 * (errors_mm.mean() - floor_mm))
        return float(error_mm), (float(low_mm), float(high_mm))

    def margins_mm(self, shown: Transform, points_mr: Array, scale: float = 1.0) -> Array:
        """The radius about each point's place under `shown` that holds its true place 9 times in 10."""
        points, slopes = self.carry(points_mr)
        spreads = np.linalg.cholesky(slopes @ self.covariance @ slopes.transpose(0, 2, 1) + self._pair_noise(points_mr))
        misses_mm = (points - shown.fixed_to_moving(points_mr))[..., None] + scale * spreads @ _draws(3).T
        ninth = _DRAWS * 9 // 10
        return np.asarray(np.sqrt(np.partition(np.einsum("nid,nid->nd", misses_mm, misses_mm), ninth)[:, ninth]))

    @property
    def _to_trus(self) -> Array:
        return np.asarray(self.pose.affine @ self.gland.to_mr)

    @property
    def _axes(self) -> Array:
        return self._to_trus[:3, :3]

    def _pair_noise(self, points_mr: Array) -> Array:
        outward = self.gland.offsets_mm(points_mr) @ self._axes.T
        outward /= np.hypot(np.linalg.norm(outward, axis=1, keepdims=True), 1)
        deep, across = self.pair_noise_mm**2
        return np.asarray(across * np.eye(3) + (deep - across) * outward[:, :, None] * outward[:, None])

    def _covariance_given(self, rows: Array, misses_mm: Array, noise: Array) -> Array:
        rigid = np.zeros_like(self.covariance)
        rigid[:6, :6] = self.covariance[:6, :6]
        spreads = (
            rows @ self.covariance @ rows.T + noise + (_WIDENINGS[:, None, None] ** 2 - 1) * (rows @ rigid @ rows.T)
        )
        surprise = (
            np.linalg.solve(spreads, misses_mm[None, :, None])[..., 0] @ misses_mm + np.linalg.slogdet(spreads)[1]
        )
        widening = np.exp(softmax(np.log(_WIDENING_ODDS) - surprise / 2) @ np.log(_WIDENINGS))
        return np.asarray(self.covariance + (widening**2 - 1) * rigid)


@cache
def _draws(dimensions: int) -> Array:
    """Fixed draws of unit covariance from Student's t, in opposite pairs."""
    half = _DRAWS // 2
    tails = np.sqrt(gammaincinv(_TAIL_DEGREES / 2, (np.arange(half) + 0.5) / half))
    draws = np.random.default_rng(0).normal(size=(half, dimensions)) / tails[:, None]
    draws = np.linalg.solve(np.linalg.cholesky(draws.T @ draws / half), draws.T).T
    return np.concatenate([draws, -draws])
