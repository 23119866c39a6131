"""The gland on a section, without the fat and the loose tags of tissue around it.

A gland is densely stained, broad and nearly convex. What lies outside the hull of its dense core is trimmed if it is
pale or juts out, so that a section without fat keeps its exact outline, and a fragment its corners.
"""

import cv2
import numpy as np
import shapely

from prosregnet.geometry.affine import Array, Mask, affine_from
from prosregnet.geometry.outlines import Region, moved_by, region_of, union_of
from prosregnet.tissue.close_up import CloseUp
from prosregnet.tissue.ground import is_cut_out
from prosregnet.tissue.shapes import (
    Parts,
    closed,
    depth,
    grown,
    hulls,
    opened,
    outer_contours,
    painted,
    without_holes,
)

_SIDE = 320
_LUMEN, _PALE, _DENSE = 0.2, 0.6, 0.75  # of the tissue's median density
_LUMEN_WEIGHT = 0.3
"""Cystic gland is as pale as fat on average, but its walls are dense. So what is empty counts for less."""
# As shares of the radius of the tissue.
_BLUR, _VESSEL, _NOTCH, _CORE, _SLACK, _BESIDE = 0.02, 0.05, 0.25, 0.45, 0.02, 0.12
_MOST_HOLLOW = 0.4
"""A tag juts out if taking it into the hull would add this much glass beside it, as a share of its own area."""
_MOST_FAT = 0.35


def trim_to_capsule(rgb: Array, tissue: Region) -> Region:
    """`tissue` has no holes, and is in the pixels of `rgb`. Someone has already outlined a cut-out, so it stays."""
    view = CloseUp.of(rgb, tissue, _SIDE)
    small, inside, radius = view.picture, view.inside, view.radius
    if is_cut_out(small, inside):
        return tissue
    density = _density(small, inside, radius)
    inward = depth(without_holes(closed(opened(density > _DENSE, _VESSEL * radius), _NOTCH * radius)))
    if not inward.any():
        return tissue
    least = min(_CORE * radius, 0.6 * float(inward.max()))
    hull = cv2.convexHull(np.concatenate(outer_contours(grown(inward > least, least))))
    core = painted([hull], small.shape)
    tags = Parts(inside & ~grown(core, _SLACK * radius))
    is_fat = tags.mean(density) < _PALE
    # Beside a notch, as where a wedge is missing, the gland itself leaves a hollow.
    gaps = Parts(hulls(inside) & ~inside)
    glass = gaps.where(gaps.most(depth(core)) < _BESIDE * radius) & ~core
    sizes = np.sqrt(tags.areas / np.pi) / radius
    for number in np.flatnonzero(~is_fat & (sizes > _SLACK) & (sizes < _CORE)):
        tag = tags.numbers == number
        widened = painted([cv2.convexHull(np.concatenate([hull, *outer_contours(tag)]))], small.shape)
        hollow = widened & grown(tag, _BESIDE * radius) & glass
        is_fat[number] = np.count_nonzero(hollow) > _MOST_HOLLOW * tags.areas[number]
    fat = tags.where(is_fat)
    if not 0 < np.count_nonzero(fat) < _MOST_FAT * np.count_nonzero(inside):
        return tissue
    margin = round(_SLACK * radius) + 2
    zone = region_of(grown(np.pad(fat, margin), margin), affine_from(np.eye(2), [-margin, -margin]))
    capsule = shapely.multipoints(hull[:, 0]).convex_hull.buffer(0.5, quad_segs=2)
    return union_of([tissue.difference(moved_by(view.to_picture, zone.difference(capsule)))])


def _density(rgb: Array, inside: Mask, radius: float) -> Array:
    """Smoothed, as a share of the tissue's median, and 0 outside it."""
    green = rgb[..., 1].astype(np.float32)  # Both stains absorb it.
    density = np.float32(np.percentile(green[::2, ::2], 99)) - green
    typical = float(np.median(density[inside]))
    # The outermost pixels are left out, since a black ground would darken them.
    known = np.where(density > _LUMEN * typical, np.float32(1), np.float32(_LUMEN_WEIGHT)) * ~grown(~inside, 1)
    total, weight = (
        cv2.GaussianBlur(each, (0, 0), _BLUR * radius) for each in (np.minimum(density, 1.2 * typical) * known, known)
    )
    return np.asarray(inside * total / np.maximum(typical * weight, 1e-6))
