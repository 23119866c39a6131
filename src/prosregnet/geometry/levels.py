"""Where a section lies in the patient, and what a volume holds there."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from prosregnet.geometry.affine import Array, Mask, affine_from, apply_affine, pixel_centres
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.outlines import Region, mask_of, region_of
from prosregnet.geometry.planes import AxialStack, SlicePlane

_SAME_MM = 0.01
NEXT_WITHIN = 1.5
_stack_of = lru_cache(maxsize=16)(AxialStack)


@dataclass(frozen=True, eq=False)
class Raster:
    """Pixels on a level's plane, anterior up and with the patient's right on the left."""

    size: tuple[int, int]
    pixel_to_plane: Array

    @property
    def pixel_mm(self) -> Array:
        return np.diag(self.pixel_to_plane)[:2]

    def mask_of(self, region: Region) -> Mask:
        return mask_of(region, self.size, self.pixel_to_plane)


@dataclass(frozen=True, eq=False)
class Level:
    """A plane at any place and slant, and the thickness of the tissue that it stands for, half on either side."""

    plane: SlicePlane
    thickness_mm: float

    @classmethod
    def of_slice(cls, stack: AxialStack, index: int) -> Self:
        return cls(stack.plane(index), stack.thickness_mm)

    @property
    def height_mm(self) -> float:
        """Along its own normal, so that parallel levels sort from apex to base."""
        return -float(self.plane.depth_mm([0, 0, 0]))

    def holds(self, lps: ArrayLike) -> Mask:
        return np.abs(self.plane.depth_mm(lps)) <= self.thickness_mm / 2 + _SAME_MM

    def is_same(self, other: "Level") -> bool:
        """Whether both lie on one plane."""
        return bool(np.abs(self.plane.depth_mm(other.plane.to_lps([[0, 0], [100, 0], [0, 100]]))).max() < _SAME_MM)

    def raster(self, grid: VolumeGrid) -> Raster:
        """The pixels at which `sample` reads a volume: its own where the level lies along its slices."""
        stack = _stack_of(grid)
        if self._is_along(stack):
            corner_mm = self.plane.from_lps(stack.plane(0).to_lps([0, 0]))
            return Raster(stack.size, affine_from(np.diag(stack.pixel_mm), corner_mm))
        corners = np.indices((2, 2, 2)).reshape(3, -1).T * (np.array(grid.size) - 1)
        corners_mm = self.plane.from_lps(apply_affine(grid.index_to_lps, corners))
        pixel_mm = grid.spacing_mm.min()
        width, height = np.ceil(np.ptp(corners_mm, axis=0) / pixel_mm).astype(int).tolist()
        return Raster((width + 1, height + 1), affine_from(pixel_mm * np.eye(2), corners_mm.min(axis=0)))

    def sample(self, voxels: Array, grid: VolumeGrid) -> Array:
        """A volume on this plane, at the pixels of `raster`, and 0 beyond the volume. A mask stays a mask."""
        stack = _stack_of(grid)
        if (index := self.slice_in(stack)) is not None:
            return np.asarray(stack.view(voxels)[index])
        if voxels.ndim == 4 and self._is_along(stack):  # Its layers are different sections, which must not blend.
            index, layers = stack.index_at(self.plane.to_lps([0, 0])), stack.view(voxels)
            return np.asarray(layers[index] if 0 <= index < stack.count else np.zeros_like(layers[0]))
        if voxels.ndim == 4:
            return np.stack([self.sample(channel, grid) for channel in np.moveaxis(voxels, -1, 0)], axis=-1)
        raster = self.raster(grid)
        lps = self.plane.to_lps(apply_affine(raster.pixel_to_plane, pixel_centres(*raster.size)))
        ijk = apply_affine(grid.lps_to_index, lps)
        values = scipy.ndimage.map_coordinates(
            voxels, np.moveaxis(ijk, -1, 0)[::-1], np.float32, order=1, mode="nearest"
        )
        values *= ((ijk >= -0.5) & (ijk <= np.array(grid.size) - 0.5)).all(axis=-1)
        return np.asarray(values >= 0.5 if voxels.dtype == bool else values, voxels.dtype)

    def region_of(self, mask: Array, grid: VolumeGrid) -> Region:
        """A mask's part of this plane, in millimetres on it."""
        return region_of(self.sample(mask.astype(bool, copy=False), grid), self.raster(grid).pixel_to_plane)

    def paint(self, voxels: Array, grid: VolumeGrid, pixels: Array, raster: Raster) -> None:
        """Write a picture of the plane into the voxels within this level's thickness. Its zeros change nothing."""
        stack = _stack_of(grid)
        if (index := self.slice_in(stack)) is not None and self.thickness_mm < 1.5 * stack.thickness_mm:
            own = self.raster(grid)
            if raster.size == own.size and np.allclose(raster.pixel_to_plane, own.pixel_to_plane):
                filled = pixels != 0 if pixels.ndim == 2 else pixels.any(axis=2, keepdims=True)
                np.copyto(stack.view(voxels)[index], pixels, "unsafe", filled)
                return
        if not pixels.any():
            return
        first, last = self._reach_in(stack, pixels, raster)
        centres = pixel_centres(*(last - first)) + first
        for index, layer in enumerate(stack.view(voxels)[:, first[1] : last[1], first[0] : last[0]]):
            layer_to_level = self.plane.lps_to_plane @ stack.plane(index).plane_to_lps[:, [0, 1, 3]]
            layer_to_level = (layer_to_level @ stack.pixel_to_plane)[:3]
            depths_mm = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * stack.size @ layer_to_level[2, :2]
            # Half open, so that two touching levels share no voxel.
            low, high = np.array([-0.5, 0.5]) * self.thickness_mm - layer_to_level[2, 2] - _SAME_MM
            if depths_mm.max() < low or depths_mm.min() >= high:
                continue
            to_pixel = np.linalg.inv(raster.pixel_to_plane) @ np.vstack([layer_to_level[:2], [0, 0, 1]])
            xy, depths_mm = np.rint(apply_affine(to_pixel, centres)).astype(int), centres @ layer_to_level[2, :2]
            within = (depths_mm >= low) & (depths_mm < high) & ((xy >= 0) & (xy < raster.size)).all(axis=-1)
            values = pixels[xy[within, 1], xy[within, 0]]
            filled = values.reshape(len(values), pixels[0, 0].size).any(axis=1)
            layer[tuple(axis[filled] for axis in within.nonzero())] = values[filled]

    def _reach_in(self, stack: AxialStack, pixels: Array, raster: Raster) -> tuple[Array, Array]:
        """The range of the slices' pixels, in `x` and `y`, that a picture's filled part can reach."""
        rows, columns = ((each.min() - 1, each.max() + 1) for each in pixels.nonzero()[:2])
        corners_lps = self.plane.to_lps(apply_affine(raster.pixel_to_plane, list(product(columns, rows))))
        half_lps = self.plane.plane_to_lps[:3, 2] * (self.thickness_mm / 2 + _SAME_MM)
        corners_mm = stack.plane(0).from_lps(np.vstack([corners_lps - half_lps, corners_lps + half_lps]))
        xy = apply_affine(np.linalg.inv(stack.pixel_to_plane), corners_mm)
        first, last = np.clip([xy.min(axis=0), xy.max(axis=0) + 2], 0, stack.size).astype(int)
        return first, last

    def widened(self, stack: Iterable["Level"]) -> "Level":
        """The slab from halfway to the level below to halfway to the one above, unless a block is missing there."""
        steps_mm = np.array([each.height_mm - self.height_mm for each in stack if self.adjoins(each)])
        below, above = (min(side[side > 0], default=self.thickness_mm) / 2 for side in (-steps_mm, steps_mm))
        return Level(
            SlicePlane(self.plane.plane_to_lps @ affine_from(np.eye(3), [0, 0, (above - below) / 2])), below + above
        )

    def adjoins(self, other: "Level") -> bool:
        """Whether a parallel level is the next block's, which may lie anywhere in its block."""
        return _SAME_MM < abs(other.height_mm - self.height_mm) <= NEXT_WITHIN * self.thickness_mm

    def slice_in(self, stack: AxialStack) -> int | None:
        """The stored slice that lies on this very plane, if there is one."""
        index = stack.index_at(self.plane.to_lps([0, 0]))
        lies_on = self._is_along(stack) and self.is_same(Level.of_slice(stack, index))
        return index if lies_on and 0 <= index < stack.count else None

    def _is_along(self, stack: AxialStack) -> bool:
        return bool(np.abs(self.plane.plane_to_lps - stack.plane(0).plane_to_lps)[:3, :3].max() < 1e-4)
