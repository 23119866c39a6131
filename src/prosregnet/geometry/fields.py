"""Displacement fields on a plane."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from prosregnet.geometry.affine import Array, pixel_centres

_NEWTON_STEPS = 40
_TOLERANCE_MM = 1e-7
_MOST_FADE_MM = 80.0


@dataclass(frozen=True, eq=False)
class Field:
    """Shifts at the nodes of a square lattice, shaped (rows, columns, 2): bilinear between them and zero beyond."""

    origin_mm: Array
    spacing_mm: float
    shifts_mm: Array

    @property
    def nodes_mm(self) -> Array:
        rows, columns = self.shifts_mm.shape[:2]
        nodes: Array = self.origin_mm + self.spacing_mm * pixel_centres(columns, rows)
        return nodes

    def move(self, points_mm: Array) -> Array:
        x, y = ((points_mm.reshape(-1, 2) - self.origin_mm) / self.spacing_mm).T
        shifts = [ndimage.map_coordinates(self.shifts_mm[..., axis], [y, x], order=1) for axis in (0, 1)]
        moved: Array = points_mm + np.stack(shifts, axis=-1).reshape(points_mm.shape)
        return moved

    def move_back(self, points_mm: Array) -> Array:
        """The points that `move` takes to these. Where the field folds, the nearest answer found."""
        targets = points_mm.reshape(-1, 2)
        found, missed = self._newton(2 * targets - self.move(targets), targets)
        if missed.size:
            from scipy.spatial import KDTree

            nodes = self.nodes_mm.reshape(-1, 2)
            nearest = KDTree(nodes + self.shifts_mm.reshape(-1, 2)).query(targets[missed])[1]
            found[missed] = self._newton(nodes[nearest], targets[missed])[0]
        return found.reshape(points_mm.shape)

    def area_changes(self) -> Array:
        """The least Jacobian determinant in each cell. The field folds where it is not positive."""
        moved = self.nodes_mm + self.shifts_mm
        along_x, along_y = np.diff(moved, axis=1), np.diff(moved, axis=0)
        # A bilinear cell's determinant is linear in each direction, so it is least at a corner.
        corners = [_cross(x, y) for x in (along_x[:-1], along_x[1:]) for y in (along_y[:, :-1], along_y[:, 1:])]
        least: Array = np.min(corners, axis=0) / self.spacing_mm**2
        return least

    def faded_out(self, least_mm: float) -> "Field":
        """With a border in which the outermost shifts fall to zero, wide enough that this adds no fold."""
        rim = np.concatenate([self.shifts_mm[[0, -1]].reshape(-1, 2), self.shifts_mm[:, [0, -1]].reshape(-1, 2)])
        for width_mm in np.clip(np.abs(rim).max() * np.array([4, 8, 16]), least_mm, _MOST_FADE_MM):
            width = int(np.ceil(width_mm / self.spacing_mm))
            shifts = np.pad(self.shifts_mm, [(width, width), (width, width), (0, 0)], mode="edge")
            faded = Field(
                self.origin_mm - width * self.spacing_mm, self.spacing_mm, shifts * edge_fade(shifts.shape, width)
            )
            if faded.area_changes().min() > 0:
                break
        return faded

    def _newton(self, guesses: Array, targets: Array) -> tuple[Array, Array]:
        """Refined guesses, and the indices of those that did not converge."""
        active = np.arange(len(targets))
        probe = 1e-4 * self.spacing_mm
        damping = np.ones(len(targets))
        for _ in range(_NEWTON_STEPS):
            here = self.move(guesses[active])
            unsettled = np.abs(targets[active] - here).max(axis=1, initial=0) > _TOLERANCE_MM
            active, here = active[unsettled], here[unsettled]
            if not active.size:
                break
            points, miss = guesses[active], targets[active] - here
            along_x, along_y = ((self.move(points + probe * unit) - here) / probe for unit in np.eye(2))
            step = np.column_stack([_cross(miss, along_y), _cross(along_x, miss)])
            trial = points + step * (damping[active] / np.maximum(_cross(along_x, along_y), 1e-3))[:, None]
            better = np.linalg.norm(targets[active] - self.move(trial), axis=1) < np.linalg.norm(miss, axis=1)
            guesses[active[better]] = trial[better]
            damping[active] = np.where(better, 1.0, damping[active] / 2)
        return guesses, active


def smooth_step(fraction: Array) -> Array:
    """Rises from 0 at 0 to 1 at 1, level at both ends."""
    clipped = np.clip(fraction, 0, 1)
    step: Array = clipped**2 * (3 - 2 * clipped)
    return step


def edge_fade(shape: tuple[int, ...], width_nodes: float) -> Array:
    """Weights (rows, columns, 1) that fall to zero at a lattice's edge, so that a field ends without a jump."""
    rows, columns = (smooth_step(np.minimum(np.arange(n), np.arange(n)[::-1]) / width_nodes) for n in shape[:2])
    return np.outer(rows, columns)[..., None]


def _cross(first: Array, second: Array) -> Array:
    area: Array = first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]
    return area
