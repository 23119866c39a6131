"""Bending a transform so that chosen section points land on their partners on the MRI."""

from dataclasses import replace

import numpy as np
import shapely
from numpy.typing import ArrayLike
from scipy.interpolate import RectBivariateSpline
from scipy.spatial.distance import cdist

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
_ON_OUTLINE_MM = 1.0
_LEAST_AREA_KEPT = 0.05
_LANDING_MM = 0.1
_STEPS = 3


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
    anchors = _anchors(automatic, section_gland, section_xy, landed, wanted)

    field = automatic.field
    nodes = field.nodes
    fade = edge_fade(nodes.shape, 8 / field.spacing)
    bend = _bend(field, np.vstack([wanted, anchors]), np.vstack([landed - wanted, np.zeros_like(anchors)]), fade)
    corrected = replace(automatic, field=replace(field, shifts=field.move(nodes + bend.shifts) - nodes))

    misses = np.linalg.norm(corrected.field.move(wanted) - field.move(landed), axis=1)
    kept = bend.size_changes()
    if kept.min() < _LEAST_AREA_KEPT or misses.max() > _LANDING_MM:
        worst = nodes[np.unravel_index(kept.argmin(), kept.shape)]
        culprit = int(misses.argmax() if misses.max() > _LANDING_MM else np.argmin(cdist([worst], wanted)))
        pull_mm = np.linalg.norm(landed[culprit] - wanted[culprit])
        raise FoldError(
            f"Correction {culprit + 1} would fold the tissue: it pulls {pull_mm:.1f} mm, against the outline or "
            "another correction. Check that its two points show the same spot, or remove it."
        )
    return corrected


def _anchors(automatic: SectionTransform, gland: Region, section_xy: Array, landed: Array, wanted: Array) -> Array:
    """Points of the outline that hold still."""
    anchors = automatic.section_to_plane(trace(gland, _ANCHORS)[0])
    to_mm = np.linalg.inv(automatic.affine)
    gland_mm = moved_by(to_mm, gland)
    ends = shapely.points([apply_affine(to_mm, section_xy), automatic.field.move(wanted)])
    is_deep = shapely.contains(gland_mm, ends) & (shapely.distance(gland_mm.boundary, ends) > _ON_OUTLINE_MM)
    on_outline = ~is_deep.all(axis=0)
    freed_mm = np.minimum(4 + 2 * np.linalg.norm(landed - wanted, axis=1), REACH_MM / 2) * on_outline
    held: Array = anchors[(np.minimum(cdist(anchors, landed), cdist(anchors, wanted)) >= freed_mm).all(axis=1)]
    return held


def _bend(lattice: Field, centres: Array, shifts: Array, fade: Array) -> Field:
    """A field with these shifts at the centres. Taken in several short steps, it folds less readily than in one."""
    rows, columns = (np.arange(count) * lattice.spacing for count in lattice.shifts.shape[:2])
    # It is smooth, so every other node will do.
    coarse = lattice.nodes[::2, ::2]
    moved = coarse.copy()
    for step in range(_STEPS):
        here = centres + shifts * step / _STEPS
        weights = np.linalg.solve(_kernel(here, here) + 1e-6 * np.eye(len(here)), shifts / _STEPS)
        for row, row_fade in zip(moved, fade[::2, ::2], strict=True):  # A row at a time stays in the cache.
            row += row_fade * (_kernel(row, here) @ weights)
    splines = [RectBivariateSpline(rows[::2], columns[::2], each) for each in np.moveaxis(moved - coarse, -1, 0)]
    return replace(lattice, shifts=np.stack([spline(rows, columns) for spline in splines], axis=-1) * (fade > 0))


def _kernel(points: Array, centres: Array) -> Array:
    distances_mm = cdist(points, centres)
    return (1 - _NEAR_SHARE) * _wendland(distances_mm / REACH_MM) + _NEAR_SHARE * _wendland(distances_mm / _NEAR_MM)


def _wendland(distances: Array) -> Array:
    """Falls smoothly from 1 at 0 to nothing at 1."""
    near = np.maximum(1 - distances, 0)
    values: Array = np.square(np.square(near)) * (5 - 4 * near)
    return values
