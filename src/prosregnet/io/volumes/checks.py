"""What every volume must meet, whatever its format."""

import math
from itertools import product
from pathlib import Path

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.geometry.grid import VolumeGrid

MAX_VOXELS = 1_000_000_000
ROUNDING_MM = 0.25
"""How far the rounding of a header's numbers may move a voxel."""


def check_voxel_count(count: int, path: Path) -> None:
    if count > MAX_VOXELS:
        raise InputError(f"{path} has {count:,} voxels, and the limit is {MAX_VOXELS:,}. Crop it to the pelvis.")


def corners_lps(grid: VolumeGrid) -> Array:
    return apply_affine(grid.index_to_lps, list(product(*((0, count - 1) for count in grid.size))))


def apart_mm(first: VolumeGrid, second: VolumeGrid) -> float:
    """The most that two grids of one size disagree on where a voxel lies."""
    return float(np.linalg.norm(corners_lps(first) - corners_lps(second), axis=1).max())


def squared(grid: VolumeGrid, path: Path) -> VolumeGrid:
    """The grid with its axes at right angles. Some formats cannot hold a true shear, so that is refused."""
    if not (np.isfinite(grid.index_to_lps).all() and grid.spacing_mm.all()):
        raise InputError(f"{path} states no usable voxel size or position. Convert it again from the DICOM files.")
    left, stretches, right = np.linalg.svd(grid.direction)
    if math.isclose(stretches.min(), 1, abs_tol=1e-6):
        return grid
    axes, middle = left @ right * grid.spacing_mm, (np.array(grid.size) - 1) / 2
    square = VolumeGrid(grid.size, affine_from(axes, apply_affine(grid.index_to_lps, middle) - axes @ middle))
    if (moved_mm := apart_mm(grid, square)) > ROUNDING_MM:
        raise InputError(
            f"{path} has sheared axes, which put its corners {moved_mm:.1f} mm off a regular grid. "
            "Resample it onto one, or convert it again from the DICOM files."
        )
    return square
