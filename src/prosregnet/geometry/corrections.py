"""Bending a transform so that chosen section points land on their partners on the MRI."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import scipy
import shapely
from numpy.typing import ArrayLike, DTypeLike

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.fields import Field, edge_fade
from prosregnet.geometry.outlines import Region, moved_by, trace
from prosregnet.geometry.section_transform import SectionTransform

REACH_MM = 30.0
"""No tissue farther than this from a correction, or from the outline beside it, moves."""

# Part of any miss is peculiar to its spot, or to the click, and must not be passed on to distant tissue.
_NEAR_MM, _NEAR_SHARE = 8.0, 0.22
_ANCHORS = 64
_CACHED_NODES = 800
"""The kernel of this many nodes stays in the processor's cache."""
_ON_OUTLINE_MM = 1.0
_LANDING_MM = 0.1
_MOST_PLAUSIBLE_PULL_MM = 15.0


class _Effort(NamedTuple):
    steps: int
    node_stride: int
    yielding: float
    """The outline gives way to a pair that lies within this many times its pull of it."""
    least_area_kept: float


# Nearly all pairs are met by the first, which is quick enough to follow a drag.
_EFFORTS = (_Effort(3, 2, 0.0, 0.05), _Effort(12, 1, 1.0, 0.01), _Effort(16, 1, 2.0, 0.01), _Effort(24, 1, 3.0, 0.002))


class FoldError(InputError):
    """Corrections that no unfolded transform meets."""


def apply_corrections(
    automatic: SectionTransform, section_xy: ArrayLike, mri_lps: ArrayLike, section_gland: Region
) -> SectionTransform:
    """The transform that takes each section point to its MRI point. The gland's outline stays, except near a
    correction placed on it. `section_gland` is in section pixels."""
    section_xy = np.reshape(section_xy, (-1, 2)).astype(float)
    if not len(section_xy):
        return automatic
    wanted = automatic.plane.from_lps(np.reshape(mri_lps, (-1, 3)))
    landed = automatic.section_to_plane(section_xy)
    pulls_mm, aims = np.linalg.norm(landed - wanted, axis=1), landed
    for effort in _EFFORTS if pulls_mm.max() <= _MOST_PLAUSIBLE_PULL_MM else _EFFORTS[:1]:
        anchors = _anchors(automatic, section_gland, section_xy, landed, wanted, effort.yielding * pulls_mm)
        bend = _bend(automatic.field, np.vstack([wanted, anchors]), np.vstack([aims, anchors]), effort)
        field = replace(bend, shifts=automatic.field.move(bend.nodes + bend.shifts) - bend.nodes)
        misses = np.linalg.norm(field.move(wanted) - automatic.field.move(landed), axis=1)
        # The lattice rounds off a sharp bend, so the next effort aims past its target by as much.
        aims = aims + landed - bend.move(wanted)
        kept = bend.size_changes()
        if (
            kept.min() >= effort.least_area_kept
            and misses.max() <= _LANDING_MM
            and _adds_no_fold(field, automatic.field)
        ):
            return replace(automatic, field=field)
    worst = bend.nodes[np.unravel_index(kept.argmin(), kept.shape)]
    culprit = int(misses.argmax() if misses.max() > _LANDING_MM else np.linalg.norm(wanted - worst, axis=1).argmin())
    raise FoldError(
        f"Correction {culprit + 1} would fold the tissue: it pulls {pulls_mm[culprit]:.1f} mm, across the outline or "
        "another correction. Check that its two points show the same spot, or remove it."
    )


def _adds_no_fold(corrected: Field, automatic: Field) -> bool:
    return bool(corrected.size_changes().min() > 0 or automatic.size_changes().min() <= 0)


def _anchors(
    automatic: SectionTransform, gland: Region, section_xy: Array, landed: Array, wanted: Array, room_mm: Array
) -> Array:
    """Points of the outline that hold still."""
    anchors = automatic.section_to_plane(trace(gland, _ANCHORS)[0])
    to_mm = np.linalg.inv(automatic.affine)
    gland_mm = moved_by(to_mm, gland)
    ends = shapely.points([apply_affine(to_mm, section_xy), automatic.field.move(wanted)])
    is_deep = shapely.contains(gland_mm, ends) & (shapely.distance(gland_mm.boundary, ends) > _ON_OUTLINE_MM + room_mm)
    on_outline = ~is_deep.all(axis=0)
    freed_mm = np.minimum(4 + 2 * np.linalg.norm(landed - wanted, axis=1), REACH_MM / 2) * on_outline
    away_mm = np.minimum(*(scipy.spatial.distance.cdist(anchors, each) for each in (landed, wanted)))
    held: Array = anchors[(away_mm >= freed_mm).all(axis=1)]
    return held


def _bend(lattice: Field, starts: Array, ends: Array, effort: _Effort) -> Field:
    """A field that takes these points to their ends. It flows there in short steps, none of which folds."""
    stride = np.s_[:: effort.node_stride]
    rows, columns = (np.arange(count) * lattice.spacing for count in lattice.shifts.shape[:2])
    fade = edge_fade(lattice.shifts.shape, 8 / lattice.spacing)
    coarse = lattice.nodes[stride, stride]
    moved, shifts = coarse.copy(), (ends - starts) / effort.steps
    points, fades = moved.reshape(-1, 2), fade[stride, stride].reshape(-1, 1)
    for step in range(effort.steps):
        here = starts + shifts * step
        weights = np.linalg.solve(_kernel(here, here) + 1e-6 * np.eye(len(here)), shifts)
        for first in range(0, len(points), _CACHED_NODES):
            block = np.s_[first : first + _CACHED_NODES]
            points[block] += fades[block] * (_kernel(points[block], here, np.float32) @ weights.astype(np.float32))
    splines = [
        scipy.interpolate.RectBivariateSpline(rows[stride], columns[stride], each)
        for each in np.moveaxis(moved - coarse, -1, 0)
    ]
    return replace(lattice, shifts=np.stack([spline(rows, columns) for spline in splines], axis=-1) * (fade > 0))


def _kernel(points: Array, centres: Array, precision: DTypeLike = float) -> Array:
    """Shaped (points, centres)."""
    across, down = (np.subtract.outer(centres[:, axis], points[:, axis], dtype=precision) for axis in (0, 1))
    distances_mm = cv2.magnitude(across, down)
    values = _wendland(distances_mm, REACH_MM, 1 - _NEAR_SHARE)
    values += _wendland(distances_mm, _NEAR_MM, _NEAR_SHARE)
    return values.T


def _wendland(distances: Array, reach: float, height: float) -> Array:
    """Falls smoothly from `height` at 0 to nothing at `reach`. Working in place makes it quick enough for a drag."""
    near = reach - distances
    np.maximum(near, 0, out=near)
    values: Array = near * (-4 * height / reach**5)
    values += 5 * height / reach**4
    near *= near
    near *= near
    values *= near
    return values
