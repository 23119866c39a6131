"""A solid from its outlines on parallel levels, by shape-based interpolation."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import cv2
import numpy as np
import scipy
import shapely

from prosregnet.geometry.affine import Array, Mask, affine_from, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.levels import Level, Raster
from prosregnet.geometry.outlines import Region

UNKNOWN, INTERPOLATED, MEASURED = 0, 1, 2
_PIXEL_MM = 0.25
_REACH_MM = 4.0
"""Outlines farther apart than this, seen from above, do not draw each other's edges."""
_RIM_MM = 1.5
"""By which tissue may fall short of the MRI's gland without a piece being missing."""


@dataclass(frozen=True, eq=False)
class Outlined:
    """Regions are in millimetres on the level's plane. Several may share a level."""

    level: Level
    label: Region
    assessed: Region


def solid_of(outlines: Sequence[Outlined], gland: Mask, grid: VolumeGrid) -> tuple[Mask, Array]:
    """The label at each voxel, and its source. A voxel is measured where a level's plane passes through it."""
    solid, source = np.zeros(grid.shape, bool), np.zeros(grid.shape, np.uint8)
    if not outlines:
        return solid, source
    low, high = np.reshape(shapely.total_bounds([each.assessed for each in outlines]), (2, 2)) + np.array([[-2], [2]])
    width, height = np.ceil((high - low) / _PIXEL_MM).astype(int).tolist()
    raster = Raster((width, height), affine_from(_PIXEL_MM * np.eye(2), low))
    ordered = sorted(outlines, key=lambda each: each.level.height_mm)
    by_level = [list(each) for _, each in groupby(ordered, lambda each: round(each.level.height_mm, 2))]
    layers = [(each[0].level, _fields(each, raster, each[0].level.region_of(gland, grid))) for each in by_level]

    first = layers[0][0]
    to_plane = first.plane.lps_to_plane @ grid.index_to_lps
    k, j, i = np.ogrid[tuple(map(slice, grid.shape))]
    heights_mm = (to_plane[2, 0] * i + to_plane[2, 1] * j + to_plane[2, 2] * k + to_plane[2, 3]) + first.height_mm

    def between(low_mm: float, high_mm: float, *fields: Array) -> tuple[tuple[Array, ...], list[Array]]:
        voxels = np.nonzero((heights_mm >= low_mm) & (heights_mm < high_mm))
        xy = (apply_affine(to_plane, np.column_stack(voxels[::-1]))[:, :2] - low) / _PIXEL_MM
        within = ((xy >= 0) & (xy <= np.array(raster.size) - 1)).all(axis=1)
        read = [[scipy.ndimage.map_coordinates(each, xy[within].T[::-1], order=1) for each in own] for own in fields]
        return tuple(axis[within] for axis in voxels), [*map(np.array, read)]

    for (below, lower), (above, upper) in pairwise(layers):
        if below.adjoins(above):
            voxels, (one, other) = between(below.height_mm, above.height_mm, lower, upper)
            share = (heights_mm[voxels] - below.height_mm) / (above.height_mm - below.height_mm)
            label, tissue, _ = one + (other - one) * share
            known = ((tissue > 0) | (label > 0)) & (one[2] <= 0) & (other[2] <= 0)
            solid[voxels], source[voxels] = known & (label > 0), INTERPOLATED * known
    half_mm = np.abs(to_plane[2, :3]).max() / 2
    for level, fields in layers:
        voxels, ((label, tissue, _),) = between(level.height_mm - half_mm, level.height_mm + half_mm, fields)
        seen = tuple(axis[tissue > 0] for axis in voxels)
        solid[seen], source[seen] = label[tissue > 0] > 0, MEASURED
    return solid, source


def _fields(outlines: Sequence[Outlined], raster: Raster, gland: Region) -> Array:
    """Positive in the label, in assessed tissue, and in gland that nobody assessed."""
    label = np.any([raster.mask_of(each.label) for each in outlines], axis=0)
    assessed = np.any([raster.mask_of(each.assessed) for each in outlines], axis=0)
    depths_mm = np.array([_distance_mm(each) - _distance_mm(~each) for each in (label, assessed)])
    blind = raster.mask_of(gland) & (depths_mm[1] < -_RIM_MM)
    # A missing piece reaches right up to its cut edges.
    blind = ~assessed & (_distance_mm(~blind) <= _RIM_MM + _PIXEL_MM)
    # The root rounds off a focus that ends between two levels, where the plain distance would end it in a point.
    return np.array([*(np.cbrt(depths_mm.clip(-_REACH_MM, _REACH_MM))), blind - 0.5])


def _distance_mm(mask: Mask) -> Array:
    return np.asarray(cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, 5).clip(max=1e4) * _PIXEL_MM)
