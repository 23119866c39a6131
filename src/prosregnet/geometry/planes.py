"""Axial slices as radiologists view them, however a volume stores its axes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.geometry.grid import VolumeGrid

IN_PLANE = np.ix_([0, 1, 3], [0, 1, 3])
"""The part of a 4 × 4 matrix that leaves out depth."""


@dataclass(frozen=True, eq=False)
class SlicePlane:
    """Millimetres on a slice: `x` towards the patient's left, `y` posterior, and depth off the slice, superior."""

    plane_to_lps: Array

    @cached_property
    def lps_to_plane(self) -> Array:
        return np.linalg.inv(self.plane_to_lps)

    def to_lps(self, plane_mm: ArrayLike) -> Array:
        return apply_affine(self.plane_to_lps[:, [0, 1, 3]], plane_mm)

    def from_lps(self, lps: ArrayLike) -> Array:
        """Project points onto the slice."""
        return apply_affine(self.lps_to_plane, lps)[..., :2]

    def depth_mm(self, lps: ArrayLike) -> Array:
        return apply_affine(self.lps_to_plane, lps)[..., 2]


class AxialStack:
    """A volume's slices along its axis nearest to superior-inferior, counted in stored order."""

    def __init__(self, grid: VolumeGrid) -> None:
        self.grid = grid
        direction = grid.direction
        across = int(np.argmax(np.abs(direction[2])))
        first, second = (axis for axis in range(3) if axis != across)
        in_order = abs(direction[0, first] * direction[1, second]) >= abs(direction[0, second] * direction[1, first])
        self._axes = (first, second, across) if in_order else (second, first, across)
        self._signs = [1 if direction[world, self._axes[world]] > 0 else -1 for world in (0, 1)]
        self.count = grid.size[across]
        self.size = (grid.size[self._axes[0]], grid.size[self._axes[1]])
        self.pixel_mm: Array = grid.spacing_mm[list(self._axes[:2])]
        self.thickness_mm = float(grid.spacing_mm[across])
        self.ascends = bool(direction[2, across] > 0)
        """Whether stored order runs from apex to base."""

    def view(self, array: Array) -> Array:
        """A writable view of `[k, j, i]` voxels as `[slice, row, column]`: anterior up, patient's right on the left."""
        order = [2 - axis for axis in reversed(self._axes)]
        return array.transpose(*order, *range(3, array.ndim))[:, :: self._signs[1], :: self._signs[0]]

    def plane(self, index: int) -> SlicePlane:
        """The plane of a slice. Its origin is the centre of the top left pixel of `view`."""
        plane_to_lps = self._first_to_lps.copy()
        plane_to_lps[:3, 3] += index * self.grid.index_to_lps[:3, self._axes[2]]
        return SlicePlane(plane_to_lps)

    @cached_property
    def _first_to_lps(self) -> Array:
        corner = np.zeros(3)
        for axis, sign in zip(self._axes, self._signs, strict=False):
            corner[axis] = 0 if sign > 0 else self.grid.size[axis] - 1
        left, posterior = (self.grid.direction[:, self._axes[each]] * self._signs[each] for each in (0, 1))
        axes = np.column_stack([left, posterior, np.cross(left, posterior)])
        return affine_from(axes, apply_affine(self.grid.index_to_lps, corner))

    @property
    def pixel_to_plane(self) -> Array:
        """From the column and row of `view` to millimetres on the plane."""
        return affine_from(np.diag(self.pixel_mm))

    def index_at(self, lps: ArrayLike) -> int:
        """The slice nearest a point. It is out of range for a point beyond the volume."""
        return round(float(apply_affine(self.grid.lps_to_index, lps)[self._axes[2]]))

    def patch_grid(self, slices: range, corner_mm: Array, pixel_mm: float, size: tuple[int, int]) -> VolumeGrid:
        """A grid over part of these slices, with the same directions and other pixels. `corner_mm` is its top left."""
        far_mm = corner_mm + pixel_mm * (np.array(size) - 1)
        first_mm = np.where(np.array(self._signs) > 0, corner_mm, far_mm)
        spacing, counts = np.empty(3), np.empty(3, dtype=int)
        spacing[list(self._axes)] = pixel_mm, pixel_mm, self.thickness_mm
        counts[list(self._axes)] = *size, len(slices)
        origin = self.plane(slices[0]).to_lps(first_mm)
        return VolumeGrid(tuple(counts.tolist()), affine_from(self.grid.direction * spacing, origin))
