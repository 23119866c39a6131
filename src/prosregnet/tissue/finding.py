"""Finds the tissue in a picture of a section.

Tissue is uneven, and all of it has much the same colours. Pen, blots and labels are even, or have a colour of their
own. So has some tissue, so such a mark is left out only where it sticks out from the rest.
"""

import cv2
import numpy as np

from prosregnet.geometry.affine import Array, Mask
from prosregnet.tissue.ground import against_ground
from prosregnet.tissue.shapes import (
    Parts,
    closed,
    depth,
    grown,
    hulls,
    opened,
    outer_contours,
    painted,
    reduced,
    resized,
    without_holes,
)

_SHAPE_SIDE = 512
"""Shapes are judged at this size or less; the outline itself keeps the picture's resolution."""
_LEAST_RADIUS = 0.012  # of the picture
# As shares of the tissue's radius: half the width of a line, of a gap in the tissue, and of a pen's stroke.
_LINE, _GAP, _STROKE = 0.02, 0.03, 0.1
_SMALLEST_FRAGMENT = 0.002
"""As a share of the largest: 3 mm² beside a whole-mount section."""
_STRIP_LENGTH, _STRIP_BREADTH = 12, 0.15  # of its own breadth, and of the broadest body's
_EVEN_LEVELS, _EDGE_LEVELS = 8, 16
"""Paper and ink vary by less than the first, and differ from what lies round them by more than the second."""
_EDGE_PX = 3.5
_OWN_COLOUR_COSINE = 0.93
_BLACK_DENSITY, _PEN_DENSITY = 1.7, 2.3  # of the stain's
_BLACK_TINT = 25
_MOST_HOLLOW, _LARGEST_CAP = 0.5, 0.15
"""A cap leaves less glass beside it than the first share of itself, and is under the second share of its body."""
_DENSITIES = -np.log((np.arange(256, dtype=np.float32) + 4) / 264)


def find_tissue(rgb: Array) -> Mask:
    """Every fragment of tissue, on a white, black, or black-padded white ground.

    Pen marks count only where tissue lies around them; dust, labels and slide edges do not count. On
    glass, lumens and tears are left open. All False if there is no tissue.
    """
    visible, stained = against_ground(rgb)
    small = reduced(rgb, _SHAPE_SIDE)
    seen = reduced(stained.view(np.uint8) * np.uint8(255), _SHAPE_SIDE) > 100
    if not seen.any():
        return np.zeros_like(visible)
    even = _even_patches(small, seen)
    inward = depth(closed(seen & ~even, 2))
    if inward.max() < _LEAST_RADIUS * max(seen.shape):  # Nothing has texture, as in a drawing.
        even, inward = np.zeros_like(seen), depth(closed(seen, 2))
    radius = float(inward.max())
    if radius < _LEAST_RADIUS * max(seen.shape):
        return np.zeros_like(visible)
    coloured, black = _own_colours(small, inward > radius / 3)
    stroke = _STROKE * min(float(depth(without_holes(seen)).max()), (np.count_nonzero(seen) / np.pi) ** 0.5)
    # A broad area of another colour may be another stain.
    narrow = seen & coloured & ~opened(seen & coloured, stroke)
    marks = seen & (even | grown(narrow | (seen & black), 1))
    return visible & resized(grown(_bodies(seen, marks, radius, stroke), 2), visible.shape)


def _even_patches(rgb: Array, seen: Mask) -> Mask:
    """Patches of one colour with their edges, and any lettering on them. Smooth tissue shades off instead."""
    smooth = cv2.GaussianBlur(rgb, (3, 3), 0)
    roughness = np.maximum.reduce(cv2.split(cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))))
    level = opened(seen & (roughness <= _EVEN_LEVELS), 1)
    if not level.any():
        return level
    away, nearest = cv2.distanceTransformWithLabels((~level).view(np.uint8), cv2.DIST_L2, 3)
    channels, patches = cv2.split(smooth), nearest[level]
    counts = np.maximum(np.bincount(patches), 1)
    colours = [np.bincount(patches, channel[level]) / counts for channel in channels]

    def share_unlike(where: Mask, levels: int) -> Array:
        own = nearest[where].astype(np.intp)
        unlike = [
            np.abs(channel[where] - colour[own]) > levels for channel, colour in zip(channels, colours, strict=True)
        ]
        totals = np.bincount(own, minlength=len(counts)).clip(1)
        return np.asarray(np.bincount(own[np.any(unlike, axis=0)], minlength=len(counts)) / totals)

    around = (away > _EDGE_PX) & (away < 2 * _EDGE_PX)
    is_patch = (share_unlike(level, _EVEN_LEVELS) < 0.1) & (share_unlike(around, _EDGE_LEVELS) > 0.65)
    if not is_patch.any():
        return np.zeros_like(level)
    even: Mask = is_patch.take(nearest) & (away <= _EDGE_PX)
    holes = Parts(without_holes(even) & ~even)
    return even | holes.where(holes.areas < np.count_nonzero(even) / 4)


def _own_colours(rgb: Array, heart: Mask) -> tuple[Mask, Mask]:
    """What has another hue than the stain at the tissue's heart or is far denser, and what is black beside it."""
    density = cv2.LUT(rgb, _DENSITIES)
    stain = np.median(density[::2, ::2][heart[::2, ::2]], axis=0)
    strength = np.linalg.norm(stain)
    along = cv2.transform(density, stain[None] / strength)
    squared = cv2.transform(density * density, np.ones((1, 3)))
    channels = cv2.split(rgb)
    is_grey = np.maximum.reduce(channels) - np.minimum.reduce(channels) < _BLACK_TINT
    has_own_hue = (along**2 < _OWN_COLOUR_COSINE**2 * squared) & (squared > strength**2)  # Pale hues are noise.
    return has_own_hue | (along > _PEN_DENSITY * strength), is_grey & (along > _BLACK_DENSITY * strength)


def _bodies(seen: Mask, marks: Mask, radius: float, stroke: float) -> Mask:
    """The broad stained bodies with the marks that lie on them, and without specks and thin lines."""
    line, gap = max(1, round(_LINE * radius)), max(2, _GAP * radius)
    solid = closed(seen & ~marks, gap)
    cores = _large_parts(depth(solid) > line, line)
    bodies = solid & grown(cores, 3 * line)
    if not marks.any():
        return bodies
    bodies |= grown(marks, gap) & closed(bodies, stroke)
    enclosed = hulls(bodies, linked_by=bodies | marks)
    return bodies | (marks & (enclosed | _caps(marks & ~enclosed, enclosed)))


def _caps(outside: Mask, enclosed: Mask) -> Mask:
    """What merely rounds off a convex body, as a dense tumour or an inked margin does."""
    caps, bodies, pieces = [], [cv2.convexHull(each) for each in outer_contours(enclosed)], Parts(outside)
    for piece in outer_contours(pieces.where(pieces.mean(grown(enclosed, 1)) > 0)):
        area = cv2.contourArea(piece) + cv2.arcLength(piece, True) / 2 + 1
        body = max(bodies, key=lambda each: cv2.pointPolygonTest(each, piece[0, 0].tolist(), True))
        before, after = map(cv2.contourArea, (body, cv2.convexHull(np.concatenate([body, piece]))))
        if after - before < (1 + _MOST_HOLLOW) * area and area < _LARGEST_CAP * before:
            caps.append(piece)
    return painted(caps, outside.shape)


def _large_parts(cores: Mask, line: int) -> Mask:
    """Drops specks, and strips such as a coverslip's edge that are long and nowhere broad."""
    parts = Parts(cores)
    if parts.count <= 2:
        return cores
    breadths = parts.most(depth(cores))
    is_strip = (parts.lengths > _STRIP_LENGTH * (breadths + line)) & (breadths < _STRIP_BREADTH * breadths.max())
    is_speck = parts.areas + 2 * line * parts.lengths < _SMALLEST_FRAGMENT * parts.areas.max()
    return parts.where(~is_strip & ~is_speck)
