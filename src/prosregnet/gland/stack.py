"""Any scan as the axial slices that the network reads, whatever its spacing, axis order and brightness."""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
import scipy

from prosregnet.geometry.affine import Array, Mask, affine_from, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.volumes.volume import Volume, resample

PIXEL_MM = 1.0
_THINNEST_SLICE_MM, _USUAL_SLICE_MM = 2.0, 3.0
_SURROUNDINGS_MM = 15.0
_DARKEST_SURROUNDINGS = 0.03  # of the brightest, so that the noise of air is not raised into anatomy
_BLACK_LEVEL = 0.1  # of the surroundings; keeps the logarithm finite


@dataclass(frozen=True, eq=False)
class Stack:
    """Slices from foot to head, with the patient's left on the right and the front at the top."""

    grid: VolumeGrid
    contrast: Array
    """The logarithm of each pixel's brightness over that of its surroundings, which takes out a coil's glare."""
    covered: Array
    """Where the scan has voxels."""


def axial_axis(grid: VolumeGrid) -> int:
    """Which of `i, j, k` runs most nearly from foot to head."""
    return int(np.argmax(np.abs(grid.direction[2])))


def stack_grid(grid: VolumeGrid) -> VolumeGrid:
    """Keeps the scan's own axial planes, unless they are much thinner than usual."""
    axis = axial_axis(grid)
    normal = grid.direction[:, axis] * np.sign(grid.direction[2, axis])
    left = np.array([1.0, 0.0, 0.0]) - normal[0] * normal
    left /= np.linalg.norm(left)
    axes = np.column_stack([left, np.cross(normal, left), normal])
    thickness = grid.spacing_mm[axis]
    spacing = np.array([PIXEL_MM, PIXEL_MM, thickness if thickness >= _THINNEST_SLICE_MM else _USUAL_SLICE_MM])
    corners = np.array(list(np.ndindex(2, 2, 2))) * (np.array(grid.size) - 1)
    along = (corners @ grid.index_to_lps[:3, :3].T + grid.origin_lps) @ axes
    size = np.rint(np.ptp(along, axis=0) / spacing).astype(int) + 1
    first = (along.min(axis=0) + along.max(axis=0) - (size - 1) * spacing) / 2
    return VolumeGrid(tuple(size.tolist()), affine_from(axes * spacing, axes @ first))


def averaged_onto(volume: Volume, grid: VolumeGrid) -> Array:
    """The volume on a stack's grid, smoothed first wherever its own voxels are finer."""
    wanted_mm = np.full(3, PIXEL_MM)
    wanted_mm[axial_axis(volume.grid)] = grid.spacing_mm[2]
    sigma = 0.4 * np.sqrt(np.maximum((wanted_mm / volume.grid.spacing_mm) ** 2 - 1, 0))
    smooth = scipy.ndimage.gaussian_filter(volume.array.astype(np.float32), (sigma[2].round(2), 0, 0), truncate=3)
    kernels = [cv2.getGaussianKernel(2 * round(3 * each) + 1, each) for each in sigma[:2]]
    for layer in smooth:
        layer[:] = cv2.sepFilter2D(layer, -1, *kernels, borderType=cv2.BORDER_REFLECT)
    return resample(Volume(smooth, volume.grid), grid, nearest=False)


def likely_on(probability: Volume, grid: VolumeGrid) -> Mask:
    """Where a probability on a stack's grid passes one half, on the scan's. Only that part is resampled."""
    mask = np.zeros(grid.shape, bool)
    for box in scipy.ndimage.find_objects((probability.array > 0.5).view(np.uint8)):
        corners = list(product(*((each.start - 1, each.stop) for each in box[::-1])))
        reached = apply_affine(grid.lps_to_index @ probability.grid.index_to_lps, corners)
        low, high = (np.clip(each, 0, grid.size).astype(int) for each in (reached.min(axis=0), reached.max(axis=0) + 2))
        part = VolumeGrid(tuple((high - low).tolist()), grid.index_to_lps @ affine_from(np.eye(3), low))
        if min(part.size):
            mask[tuple(map(slice, low[::-1], high[::-1]))] = resample(probability, part, nearest=False) > 0.5
    return mask


def stack_of(scan: Volume) -> Stack:
    grid = stack_grid(scan.grid)
    covered = resample(Volume(np.ones(scan.grid.shape, np.uint8), scan.grid), grid, nearest=True) > 0
    values = averaged_onto(Volume(np.nan_to_num(scan.array, posinf=0, neginf=0), scan.grid), grid)
    values = np.maximum(values - np.percentile(values[covered], 0.1), 0) * covered
    surroundings = _blurred(values) / np.maximum(_blurred(covered.astype(np.float32)), 1e-3)
    surroundings = np.maximum(surroundings, _DARKEST_SURROUNDINGS * np.percentile(surroundings[covered], 99) + 1e-20)
    contrast = np.log((values / surroundings + _BLACK_LEVEL) / (1 + _BLACK_LEVEL)) * covered
    return Stack(grid, contrast.astype(np.float32), covered)


def _blurred(slices: Array) -> Array:
    width = round(2 * _SURROUNDINGS_MM / PIXEL_MM) + 1
    for _ in range(3):  # three boxes are nearly a Gaussian, at a tenth of the cost
        slices = scipy.ndimage.uniform_filter(slices, (1, width, width), mode="reflect")
    return slices
