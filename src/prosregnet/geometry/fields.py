"""Displacement fields, in two or three dimensions, in the units of the frame that they move."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from prosregnet.geometry.affine import Array, affine_from, apply_affine

_NEWTON_STEPS = 40
_TOLERANCE_NODES = 1e-7


@dataclass(frozen=True, eq=False)
class Field:
    """Shifts at the nodes of a lattice, shaped ([layers,] rows, columns, axes): linear between them, zero beyond."""

    node_to_frame: Array
    shifts: Array

    @classmethod
    def regular(cls, origin: ArrayLike, spacing: float, shifts: Array) -> Self:
        """On a lattice of squares or cubes along the frame's own axes."""
        return cls(affine_from(spacing * np.eye(shifts.shape[-1]), origin), shifts)

    @property
    def origin(self) -> Array:
        return self.node_to_frame[:-1, -1]

    @property
    def spacing(self) -> float:
        """Between neighbours in a row."""
        return float(np.linalg.norm(self.node_to_frame[:-1, 0]))

    @property
    def nodes(self) -> Array:
        return apply_affine(self.node_to_frame, np.moveaxis(np.indices(self.shifts.shape[:-1])[::-1], 0, -1))

    @cached_property
    def _frame_to_node(self) -> Array:
        return np.linalg.inv(self.node_to_frame)

    def at(self, points: Array) -> Array:
        count = points.shape[-1]
        index = apply_affine(self._frame_to_node, points.reshape(-1, count)).T[::-1]
        shifts = np.empty(index.shape, self.shifts.dtype)
        for axis in range(count):
            scipy.ndimage.map_coordinates(self.shifts[..., axis], index, shifts[axis], order=1)
        return shifts.T.reshape(points.shape)

    def move(self, points: Array) -> Array:
        moved: Array = points + self.at(points)
        return moved

    def move_back(self, points: Array) -> Array:
        """The points that `move` takes to these. Where the field folds, the nearest answer found."""
        targets = points.reshape(-1, points.shape[-1])
        found, missed = self._newton(targets - self.at(targets), targets)
        if missed.size:
            nodes = self.nodes.reshape(-1, points.shape[-1])
            nearest = scipy.spatial.KDTree(nodes + self.shifts.reshape(nodes.shape)).query(targets[missed])[1]
            found[missed] = self._newton(nodes[nearest], targets[missed])[0]
        return found.reshape(points.shape)

    def size_changes(self) -> Array:
        """The least Jacobian determinant at the corners of each cell. The field folds where it is not positive."""
        moved, count = self.nodes + self.shifts, self.shifts.shape[-1]
        edges = [np.diff(moved, axis=axis) for axis in range(count)]
        corners = [
            _determinant([edges[axis][(*ends[:axis], slice(None), *ends[axis + 1 :])] for axis in range(count)][::-1])
            for ends in product([slice(None, -1), slice(1, None)], repeat=count)
        ]
        least: Array = np.min(np.divide(corners, np.linalg.det(self.node_to_frame)), axis=0)
        return least

    def steepest_slope(self) -> float:
        """Below 1 the field cannot fold."""
        by_node = np.stack([np.gradient(self.shifts, axis=axis) for axis in range(self.shifts.ndim - 1)][::-1], axis=-1)
        return float(np.linalg.norm(by_node @ np.linalg.inv(self.node_to_frame[:-1, :-1]), 2, (-2, -1)).max())

    def faded_out(self, least: float, most: float) -> "Field":
        """With a border in which the outermost shifts fall to zero, wide enough that this adds no fold."""
        count = self.shifts.shape[-1]
        rim = max(np.abs(self.shifts.take([0, -1], axis)).max() for axis in range(count))
        for border in np.clip(rim * np.array([4, 8, 16]), least, most):
            width = int(np.ceil(border / self.spacing))
            shifts = np.pad(self.shifts, [*[(width, width)] * count, (0, 0)], mode="edge")
            faded = Field(
                self.node_to_frame @ affine_from(np.eye(count), -width), shifts * edge_fade(shifts.shape, width)
            )
            if faded.size_changes().min() > 0:
                break
        return faded

    def _newton(self, guesses: Array, targets: Array) -> tuple[Array, Array]:
        """Refined guesses, and the indices of those that did not converge."""
        active, damping, probe = np.arange(len(targets)), np.ones(len(targets)), 1e-4 * self.spacing
        probes, here = probe * np.eye(targets.shape[1])[:, None], self.move(guesses)
        for _ in range(_NEWTON_STEPS):
            unsettled = np.abs(targets[active] - here).max(axis=1, initial=0) > _TOLERANCE_NODES * self.spacing
            active, here = active[unsettled], here[unsettled]
            if not active.size:
                break
            points, miss = guesses[active], targets[active] - here
            slopes = list((self.move(points + probes) - here) / probe)
            # Cramer's rule, which unlike a solver gives a step where the field folds too.
            step = np.column_stack([_determinant([*slopes[:n], miss, *slopes[n + 1 :]]) for n in range(len(slopes))])
            trial = points + step * (damping[active] / np.maximum(_determinant(slopes), 1e-3))[:, None]
            there = self.move(trial)
            better = np.linalg.norm(targets[active] - there, axis=1) < np.linalg.norm(miss, axis=1)
            guesses[active[better]], here[better] = trial[better], there[better]
            damping[active] = np.where(better, 1.0, damping[active] / 2)
        return guesses, active


def smooth_step(fraction: Array) -> Array:
    """Rises from 0 at 0 to 1 at 1, level at both ends."""
    clipped = np.clip(fraction, 0, 1)
    step: Array = clipped**2 * (3 - 2 * clipped)
    return step


def edge_fade(shape: tuple[int, ...], width_nodes: float) -> Array:
    """Weights for shifts of this shape that fall to zero at the lattice's edge, so that a field ends without a jump."""
    weights = np.ones(())
    for count in shape[:-1]:
        weights = weights[..., None] * smooth_step(np.minimum(np.arange(count), np.arange(count)[::-1]) / width_nodes)
    return weights[..., None]


def _determinant(columns: list[Array]) -> Array:
    first, second, *third = columns
    if third:
        return np.asarray((np.cross(first, second) * third[0]).sum(axis=-1))
    return np.asarray(first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0])
