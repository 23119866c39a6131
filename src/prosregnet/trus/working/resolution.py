"""Brings any scan to the voxel size, axis order and blur that the networks were trained on."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from prosregnet.geometry.affine import affine_from
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.volumes.volume import Volume

WORKING_SPACING_MM = 1.5
_DENOISING_MM = 1.2
_PROBES_MM = (1.5, 4.0)
# Anatomy is not made of ideal steps: scans blurred by 4 mm measure about 3 mm, and sharp ones under 1.
_BLUR_PER_EDGE_WIDTH = 1.4


@dataclass(frozen=True)
class WorkingScan:
    """Intensities of about 0 to 1, on the scan's own axes put in the order nearest to L, P, S."""

    volume: Volume
    own_blur_mm: float
    added_blur_mm: float


def prepare_scan(volume: Volume, blur_mm: float) -> WorkingScan:
    """Resample a scan, add whatever it lacks of this blur, and scale its intensities."""
    working = to_working_grid(volume)
    own_mm = blur_of(working)
    added_mm = float(np.sqrt(max(blur_mm**2 - own_mm**2, 0)))
    array = ndimage.gaussian_filter(working.array, np.hypot(added_mm, _DENOISING_MM) / WORKING_SPACING_MM)
    # Black is read before blurring, which leaves nothing black in a scan that the patient fills.
    low, high = np.percentile(working.array, 0.2), np.percentile(array, 99.5)
    scaled = np.clip((array - low) / max(high - low, 1e-30), 0, 2).astype(np.float32)
    return WorkingScan(Volume(scaled, working.grid), own_mm, added_mm)


def to_working_grid(volume: Volume) -> Volume:
    """Resample along the scan's own axes, averaging where it is finer, and order them nearest to L, P, S."""
    array = volume.array.astype(np.float32)
    known = np.isfinite(array)
    array[~known] = array.min(where=known, initial=0)  # black, even on a scale of decibels below zero
    grid = volume.grid
    stored_axes = linear_sum_assignment(-np.abs(grid.direction))[1]
    working_to_stored = affine_from(np.zeros((3, 3)))
    for working, stored in enumerate(stored_axes):
        step = WORKING_SPACING_MM / grid.spacing_mm[stored] * np.sign(grid.direction[working, stored])
        count = int((grid.size[stored] - 1) / abs(step) + 1e-3) + 1
        positions = (grid.size[stored] - 1) / 2 + (np.arange(count) - (count - 1) / 2) * step
        weights = np.clip(1 - np.abs(positions[:, None] - np.arange(grid.size[stored])) / max(abs(step), 1), 0, None)
        weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
        array = np.moveaxis(np.tensordot(weights, array, axes=(1, 2 - stored)), 0, 2 - stored)
        working_to_stored[stored, [working, 3]] = step, positions[0]
    array = np.ascontiguousarray(array.transpose(2 - stored_axes[::-1]))
    return Volume(array, VolumeGrid(array.shape[::-1], grid.index_to_lps @ working_to_stored))


def blur_of(working: Volume) -> float:
    """The σ in millimetres of the Gaussian that blurred a scan, from the width of its edges along the three axes.

    Blurring a step of width σ by a further p leaves its gradient an energy proportional to 1 / √(σ² + p²), so the
    energies after two such probes give σ. The other two axes are smoothed to keep noise from passing for detail.
    """
    array, (narrow, wide) = working.array, _PROBES_MM
    variances = []
    for axis in range(3):
        across = ndimage.gaussian_filter(array, [0 if each == axis else wide / WORKING_SPACING_MM for each in range(3)])
        energies = [
            np.square(ndimage.gaussian_filter1d(across, probe / WORKING_SPACING_MM, axis, order=1)).sum(dtype=float)
            for probe in _PROBES_MM
        ]
        ratio = max((energies[0] / max(energies[1], 1e-30)) ** 2, 1.01)
        variances.append(max(wide**2 - ratio * narrow**2, 0) / (ratio - 1))
    return _BLUR_PER_EDGE_WIDTH * float(np.sqrt(np.mean(variances)))
