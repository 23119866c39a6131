"""Rigid poses from MR points to ultrasound points in LPS millimetres. Searches take them as stacks of matrices."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.transform import Transform

SPHERE_RADIUS_MM = 20.0
SURFACE_POINTS = 300
MAX_GUIDE_PAIRS = 50
QUARTER_TURNS: Array = np.array(
    sorted(np.round(Rotation.create_group("O").as_matrix()), key=lambda turn: -turn.trace())
)
"""The 24 rotations that take axes to axes, the identity first."""


@dataclass(frozen=True, eq=False)
class PointPairs:
    """Places that a person marked on both scans, each side shaped (n, 3)."""

    mr_lps: Array
    trus_lps: Array

    def __len__(self) -> int:
        return len(self.mr_lps)

    def matches(self, other: "PointPairs") -> bool:
        return np.array_equal(self.mr_lps, other.mr_lps) and np.array_equal(self.trus_lps, other.trus_lps)

    def misses_mm(self, mr_to_trus: Transform) -> Array:
        return np.asarray(np.linalg.norm(mr_to_trus.fixed_to_moving(self.mr_lps) - self.trus_lps, axis=1))


NO_PAIRS = PointPairs(np.empty((0, 3)), np.empty((0, 3)))


def check_guide(guide: PointPairs) -> PointPairs:
    if len(guide) > MAX_GUIDE_PAIRS:
        raise InputError(f"There are {len(guide)} guide pairs, and the limit is {MAX_GUIDE_PAIRS}. Keep the surest.")
    return guide


def moved(pose: Array, steps: ArrayLike, pivot_mr: Array) -> Array:
    """The poses that (n, 6) steps lead to: millimetres along the MR's L, P, S, then degrees about those axes."""
    steps = np.atleast_2d(np.asarray(steps, dtype=float))
    motions = np.tile(np.eye(4), (len(steps), 1, 1))
    motions[:, :3, :3] = Rotation.from_rotvec(steps[:, 3:], degrees=True).as_matrix()
    motions[:, :3, 3] = pivot_mr - motions[:, :3, :3] @ pivot_mr + steps[:, :3]
    poses: Array = pose @ motions
    return poses


def rigid_slopes(offsets: Array) -> Array:
    """How a small shift, and a small turn in radians about the origin, move each point; shaped (n, 3, 6)."""
    turning = np.cross(np.eye(3), offsets[:, None]).transpose(0, 2, 1)
    return np.concatenate([np.broadcast_to(np.eye(3), turning.shape), turning], axis=-1)


def carry(poses: Array, points_mr: Array) -> Array:
    """(m, 3) points under one pose or a stack of them, shaped (..., m, 3)."""
    points: Array = points_mr @ np.swapaxes(poses[..., :3, :3], -1, -2) + poses[..., None, :3, 3]
    return points


def surface_error_mm(poses: Array, reference: Array, surface_mr: Array) -> Array:
    """The target registration error (TRE): how far the surface points lie, on average, from the reference's."""
    error: Array = np.linalg.norm(carry(poses, surface_mr) - carry(reference, surface_mr), axis=-1).mean(axis=-1)
    return error


def pose_through(rotation: Array, point_mr: Array, point_trus: Array) -> Array:
    return affine_from(rotation, point_trus - rotation @ point_mr)


def middle_of(grid: VolumeGrid) -> Array:
    return apply_affine(grid.index_to_lps, (np.array(grid.size) - 1) / 2)


def nearest_quarter_turn(rotation: Array) -> int:
    """An index into `QUARTER_TURNS`."""
    return int(np.argmax((QUARTER_TURNS * rotation).sum(axis=(1, 2))))


def sphere_points(centre: Array) -> Array:
    """Evenly spread points that stand in for the surface of a gland that has no contour."""
    height = np.linspace(-1, 1, SURFACE_POINTS + 2)[1:-1]
    angle = np.arange(SURFACE_POINTS) * np.pi * (3 - np.sqrt(5))
    ring = np.sqrt(1 - height**2)
    points: Array = centre + SPHERE_RADIUS_MM * np.column_stack([ring * np.cos(angle), ring * np.sin(angle), height])
    return points


def perturbed(reference: Array, surface_mr: Array, error_mm: float, rng: np.random.Generator) -> Array:
    """A pose `error_mm` from the reference, drawn as in Haskins et al. 2019: a random step, scaled to that TRE."""
    step = rng.uniform([1, 1, 1, 2.5, 2.5, 2.5], [3, 3, 5, 12.5, 7.5, 7.5]) * rng.choice([-1, 1], 6)
    pivot = surface_mr.mean(axis=0)
    for _ in range(3):  # the error is nearly proportional to the step
        step *= error_mm / max(float(surface_error_mm(moved(reference, step, pivot)[0], reference, surface_mr)), 1e-9)
    pose: Array = moved(reference, step, pivot)[0]
    return pose
