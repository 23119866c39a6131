"""The levels of a result, seen from the side on a sagittal cut through the T2."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from prosregnet.findings.cuts import Cut
from prosregnet.findings.detection import Finding
from prosregnet.findings.review_views import title_of
from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import Region, clumps_of
from prosregnet.geometry.planes import SlicePlane
from prosregnet.report.level_pages import Box, Picture, Shading
from prosregnet.report.pictures import svg_path
from prosregnet.results.histology import HistologyResult

_BACK_DOWN_RIGHT = np.array([[0.0, 0, -1], [1, 0, 0], [0, -1, 0]])
_MARGIN_MM = 10.0


@dataclass(frozen=True)
class Band:
    """The block of tissue that a level stands for."""

    place: int
    name: str
    counts: bool
    """Whether any of it is assessed and kept."""
    path: str
    foci_path: str
    name_mm: Array


@dataclass(frozen=True)
class SideView:
    picture: Picture
    box: Box
    bands: list[Band]


def side_view(result: HistologyResult, cuts: Sequence[Cut], findings: Sequence[Finding], gland_lps: Array) -> SideView:
    side = SlicePlane(affine_from(_BACK_DOWN_RIGHT, gland_lps.mean(axis=0)))
    foci = [each.lesion for each in findings if each.counted and not each.lesion.on_mri]
    bands, points = [], [side.from_lps(gland_lps)]
    for place, cut in ((place, cut) for place, cut in enumerate(cuts) if cut.sections):
        points.append(corners := _corners(cut, cut.outline("sampled"), side))
        parts = [part for focus in foci for part in clumps_of(focus.region_on(cut.level), 1.0)]
        foci_path = svg_path(_corners(cut, part, side) for part in parts)
        counts = any(each.record.assessed and not each.rejected for each in cut.sections)
        bands.append(Band(place, title_of(result, cut), counts, svg_path([corners]), foci_path, corners[1:3].mean(0)))
    low, high = np.concatenate(points).min(axis=0), np.concatenate(points).max(axis=0)
    box = Box(*low, *(high - low)).widened(_MARGIN_MM)
    picture = Shading(result.t2, result.gland).picture(Level(side, 1.0), box)
    return SideView(picture, box, bands)


def _corners(cut: Cut, region: Region, side: SlicePlane) -> Array:
    """Where the level meets the sagittal plane, from the region's front to its back, as thick as the level."""
    to_side = side.lps_to_plane @ cut.plane.plane_to_lps
    y = shapely.bounds(region)[[1, 3, 3, 1]]
    depth = cut.level.thickness_mm / 2 * np.array([1, 1, -1, -1])
    x = -(to_side[2, 1] * y + to_side[2, 2] * depth + to_side[2, 3]) / to_side[2, 0]
    return apply_affine(to_side, np.column_stack([x, y, depth]))[:, :2]
