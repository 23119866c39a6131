"""The areas that a pathologist ringed or dotted round in green, blue or black pen."""

import cv2
import numpy as np
import shapely

from prosregnet.geometry.affine import Array, Mask
from prosregnet.geometry.outlines import Region, moved_by, region_of
from prosregnet.tissue.close_up import CloseUp
from prosregnet.tissue.shapes import Parts, closed, depth, grown, hulls, opened, without_holes

_SIDE = 480
# Tissue lets red through, and these pens do not. As shares of the tissue's median red.
_DARK, _DIM = 0.45, 0.7
# As shares of the tissue's radius: half a stroke's width, half the gap between dots, a dot, and the inked margin.
_THINNEST, _HALF_GAP, _LARGEST_DOT, _MARGIN = 0.006, 0.085, 0.13, 0.06
_RIM = 0.015
"""Ink this near the capsule is the margin's."""
_LEAST_INK = 0.04
_FEWEST_DOTS = 5
_MOST_DIM_BESIDE = 0.2
_MOST_INK = 0.4


def find_pen_outlines(rgb: Array, tissue: Region, gland: Region) -> Region:
    """The regions are in the pixels of `rgb`. An outline that runs out at the tissue's edge is closed by it."""
    view = CloseUp.of(rgb, tissue, _SIDE)
    red, green, blue = cv2.split(view.picture)
    usual, inward = float(np.median(red[view.inside])), depth(view.inside)
    is_tinted = cv2.subtract(np.maximum(green, blue // 2), red) > 10
    ink = (inward > 2) & ((red < _DARK * usual) | (is_tinted & (red < _DIM * usual)))
    capsule, rim_px = view.mask_of(gland), _RIM * view.radius
    on_rim = grown(capsule, rim_px) & grown(~capsule, rim_px)
    ink = opened(ink & ~on_rim, _THINNEST * view.radius)
    if not 0 < np.count_nonzero(ink) < _MOST_INK * np.count_nonzero(view.inside):
        return shapely.MultiPolygon()
    marks = Parts(ink)
    is_dot = (marks.lengths < _LARGEST_DOT * view.radius) & (marks.lengths**2 < 5 * marks.areas)
    half_gap, ringed = _HALF_GAP * view.radius, np.zeros_like(ink)
    bands = grown(ink, half_gap)
    chains, bare_edge = Parts(bands), (inward < 2) & ~bands
    for number in np.flatnonzero(chains.most(depth(capsule) * ink) > _MARGIN * view.radius):
        band = chains.numbers == number
        line = ink & band
        dots = np.count_nonzero(is_dot[np.unique(marks.numbers[line])])
        # A fold is dark too, but is neither dotted, nor green, nor a ring. Crowded nuclei fade into the rest.
        is_drawn = dots >= _FEWEST_DOTS or is_tinted[line].mean() > 0.5 or without_holes(line).sum() > 2 * line.sum()
        is_crisp = np.mean(red[grown(line, 4) & ~grown(line, 2) & view.inside] < _DIM * usual) < _MOST_DIM_BESIDE
        if is_drawn and is_crisp and line.sum() > (_LEAST_INK * view.radius) ** 2:
            # Fat is in it only where the pen goes round that too.
            ringed |= _enclosed(line, band, view.inside, bare_edge, half_gap) & (capsule | hulls(line))
    return moved_by(view.to_picture, region_of(ringed & view.inside))


def _enclosed(line: Mask, band: Mask, inside: Mask, bare_edge: Mask, half_gap: float) -> Mask:
    """What the line cuts off from the part with most of the edge that has no pen. Failing that, the line's hull."""
    parts, hull = Parts(inside & ~band), hulls(line)
    is_cut_off = np.arange(parts.count) != (parts.mean(bare_edge) * parts.areas).argmax()
    area = hull
    if parts.areas[is_cut_off].sum() > 0.25 * np.count_nonzero(hull & ~band):
        area = without_holes(closed(line | grown(parts.where(is_cut_off), half_gap), half_gap))
    # Scattered specks fill their area, and a stroke has none.
    within = depth(area)
    is_outline = (
        np.mean(within[line] < half_gap) > 0.55 and within.max() > half_gap / 2 and area.sum() > 1.2 * line.sum()
    )
    return area if is_outline else np.zeros_like(area)
