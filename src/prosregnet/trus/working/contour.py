"""A gland's contour, in the forms that the registration uses."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage
from scipy.spatial.distance import cdist

from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.volumes.volume import Volume, from_sitk, resample, to_sitk
from prosregnet.trus.pose import SURFACE_POINTS
from prosregnet.trus.working.resolution import WORKING_SPACING_MM, to_working_grid

_NUDGE_REACH_MM = 9.0


@dataclass(frozen=True)
class Contour:
    centre_lps: Array
    surface_lps: Array
    volume_ml: float
    distance_mm: Volume
    """Signed distance to the surface, negative inside."""


def radius_mm(volume_ml: float) -> float:
    """Of a ball of that volume; at least 1 mL, since a scan that is no prostate can read as none."""
    return float(np.cbrt(750 * max(volume_ml, 1) / np.pi))


def contour_of(mask: Volume) -> Contour | None:
    """The contour of a mask's non-zero voxels, on whatever grid; None if they fill no working voxel."""
    working = to_working_grid(Volume(mask.array > 0, mask.grid))
    inside = working.array >= 0.5
    if not inside.any():
        return None
    padded = np.pad(inside, 1)
    depth, gap = ndimage.distance_transform_edt(padded), ndimage.distance_transform_edt(~padded)
    distance_mm = (np.where(padded, 0.5 - depth, gap - 0.5)[1:-1, 1:-1, 1:-1] * WORKING_SPACING_MM).astype(np.float32)
    faces = np.concatenate([np.argwhere(np.diff(padded, axis=axis)) - 1 + np.eye(3)[axis] / 2 for axis in range(3)])
    chosen = faces[np.linspace(0, len(faces) - 1, SURFACE_POINTS).astype(int)]
    to_lps = working.grid.index_to_lps
    return Contour(
        centre_lps=apply_affine(to_lps, ndimage.center_of_mass(working.array)[::-1]),
        surface_lps=apply_affine(to_lps, chosen[:, ::-1]),
        volume_ml=float(working.array.sum()) * WORKING_SPACING_MM**3 / 1000,
        distance_mm=Volume(distance_mm, working.grid),
    )


def distances_at(distance_mm: Volume, points_lps: Array) -> tuple[Array, Array]:
    """A signed distance at (n, 3) points, and its gradient there."""
    around = points_lps + WORKING_SPACING_MM * np.concatenate([np.zeros((1, 3)), np.eye(3), -np.eye(3)])[:, None]
    index = np.moveaxis(apply_affine(distance_mm.grid.lps_to_index, around), -1, 0)[::-1]
    values = ndimage.map_coordinates(distance_mm.array, index, float, order=1, mode="nearest")
    return values[0], (values[1:4] - values[4:]).T / (2 * WORKING_SPACING_MM)


def inside_shares(distance_mm: Volume) -> Array:
    return np.asarray(np.clip(0.5 - distance_mm.array / distance_mm.grid.spacing_mm[0], 0, 1))


def log_sizes(distance_mm: Volume) -> Array:
    """The logarithm of the gland's standard deviation along each axis of the grid."""
    shares, sizes = inside_shares(distance_mm) + 1e-9, []
    for axis in range(3):
        profile = shares.sum(axis=tuple({0, 1, 2} - {2 - axis}))
        places_mm = np.arange(len(profile)) * distance_mm.grid.spacing_mm[axis]
        middle_mm = np.average(places_mm, weights=profile)
        sizes.append(np.log(np.average((places_mm - middle_mm) ** 2, weights=profile) + 1) / 2)
    return np.array(sizes)


def mask_within(distance_mm: Volume, grid: VolumeGrid) -> Volume:
    """The largest piece within a signed distance, with a smooth surface however coarse that distance is."""
    factor = round(distance_mm.grid.spacing_mm[0] / WORKING_SPACING_MM)
    depth_mm = from_sitk(sitk.Expand(-to_sitk(distance_mm), [factor] * 3, sitk.sitkBSpline))
    pieces = ndimage.label(depth_mm.array > 0)[0]
    largest = np.bincount(pieces.ravel(), weights=pieces.ravel() > 0).argmax()
    kept_mm = np.where(pieces == largest, depth_mm.array, -np.abs(depth_mm.array))
    return Volume(resample(Volume(kept_mm, depth_mm.grid), grid, nearest=False) > 0, grid)


def nudged(contour: Contour, capsule_lps: Array, grid: VolumeGrid) -> Volume:
    """The mask of a contour whose nearest part is drawn smoothly to each of these points on the capsule."""
    distance_mm = contour.distance_mm
    voxels = apply_affine(distance_mm.grid.index_to_lps, np.indices(distance_mm.grid.shape)[::-1].reshape(3, -1).T)
    gaps_mm = distances_at(distance_mm, capsule_lps)[0]
    # A click far from the contour must take a broad part of it along, and not start an island.
    reach_mm = max(_NUDGE_REACH_MM, 1.5 * np.abs(gaps_mm).max())

    def pull(points: Array) -> Array:
        return np.asarray(np.exp(-cdist(points, capsule_lps, "sqeuclidean") / (2 * reach_mm**2)))

    strengths = np.linalg.solve(pull(capsule_lps) + 0.01 * np.eye(len(capsule_lps)), gaps_mm)
    moved_mm = distance_mm.array - (pull(voxels) @ strengths).reshape(distance_mm.grid.shape)
    return mask_within(Volume(moved_mm.astype(np.float32), distance_mm.grid), grid)
