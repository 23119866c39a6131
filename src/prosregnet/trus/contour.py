"""A gland's contour, in the forms that the registration uses."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.io.volumes.volume import Volume
from prosregnet.trus.pose import SURFACE_POINTS
from prosregnet.trus.resolution import WORKING_SPACING_MM, to_working_grid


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
