"""The 38 sectors of the prostate in PI-RADS v2.1, laid over a patient's own gland."""

from functools import cached_property
from typing import Literal

import cv2
import numpy as np
import scipy

from prosregnet.geometry.affine import Array, Mask, apply_affine
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import Region
from prosregnet.results.gland import PERIPHERAL_ZONE
from prosregnet.results.histology import HistologyResult
from prosregnet.tissue.shapes import outer_contours

ZonesSource = Literal["outlined", "found", "estimated"]
THIRDS = ("apex", "mid", "base")
SIDES = ("right", "left")
PARTS = ("AS", "TZa", "TZp", "CZ", "PZa", "PZpl", "PZpm")
_PLACES = [(side, third, part) for third in THIRDS for side in SIDES for part in PARTS]
SECTORS = tuple(" ".join(place) for place in _PLACES if place[1] == "base" or place[2] != "CZ")
"""Such as `left mid PZpl`."""

# On a slice, in units of the gland's half width and half depth from its middle: `u` to the left, `v` to the back.
INNER_CENTRE_V, INNER_HALF_AXES = -0.25, (0.68, 0.72)
STROMA_FROM_V, CENTRAL_FROM_V, MEDIAL_UP_TO_U = -0.68, 0.2, 0.4
_POINT_STEP_MM = 1.0


def zone_of(sector: str) -> str:
    return sector.split()[-1][:2]


class SectorMap:
    def __init__(self, result: HistologyResult) -> None:
        self._result, self._stack = result, result.stack
        self._gland = result.gland.array > 0
        self._outlines: dict[Level, Region] = {}
        gland = self._stack.view(self._gland)
        step = max(1, round(_POINT_STEP_MM / self._stack.pixel_mm.min()))
        self._slices = np.flatnonzero(gland.any(axis=(1, 2)))
        centres, half_sizes, points = [], [], []
        for index in self._slices.tolist():
            layer, plane = np.ascontiguousarray(gland[index]).view(np.uint8), self._stack.plane(index)
            to_lps = plane.plane_to_lps[:, [0, 1, 3]] @ self._stack.pixel_to_plane
            moments = cv2.moments(layer)
            centres.append(apply_affine(to_lps, np.divide([moments["m10"], moments["m01"]], moments["m00"]))[:2])
            rim = np.concatenate(outer_contours(layer.view(bool))).reshape(-1, 2)
            half_sizes.append(np.ptp(apply_affine(to_lps, rim), axis=0)[:2] / 2 + self._stack.pixel_mm / 2)
            points.append(apply_affine(to_lps, step * np.argwhere(layer[::step, ::step])[:, ::-1]))
        self._centres, self._half_sizes = np.array(centres), np.array(half_sizes)
        self.gland_points_lps: Array = np.concatenate(points)
        """About a millimetre apart, on each slice."""

    @property
    def zones_source(self) -> ZonesSource:
        return ("outlined" if "zones" in self._result.record.inputs else "found") if self._has_zones else "estimated"

    @property
    def caveats(self) -> list[str]:
        cut_off = self._slices[0] == 0 or self._slices[-1] == self._stack.count - 1
        return [
            *["No zones were given, so they are estimated from the gland's shape."]
            * (self.zones_source == "estimated"),
            *["No zones were given, so a network outlined them."] * (self.zones_source == "found"),
            *["The gland reaches the end of the scan, so apex, mid and base may be misplaced."] * bool(cut_off),
        ]

    def places(self, lps: Array) -> Array:
        """`u`, `v`, and the share of the way from apex to base."""
        first, last = (self._stack.plane(index) for index in self._slices[[0, -1]])
        thickness_mm = self._stack.thickness_mm
        index = self._slices[0] + first.depth_mm(lps) / thickness_mm * (1 if self._stack.ascends else -1)
        nearest = np.abs(index[:, None] - self._slices).argmin(axis=1)
        apex = first if self._stack.ascends else last
        along = (apex.depth_mm(lps) / thickness_mm + 0.5) / (np.ptp(self._slices) + 1)
        return np.column_stack([(lps[:, :2] - self._centres[nearest]) / self._half_sizes[nearest], along])

    def sectors_at(self, lps: Array) -> Array:
        """Places in `SECTORS`. A point outside the gland gets the sector beside it."""
        u, v, along = self.places(lps).T
        third = np.clip(3 * along, 0, 2).astype(int)
        medial = np.abs(u) < MEDIAL_UP_TO_U
        peripheral = self._is_peripheral(lps, u, v)
        rules = {
            "PZa": peripheral & (v < 0),
            "PZpm": peripheral & medial,
            "PZpl": peripheral,
            "AS": v < STROMA_FROM_V,
            "CZ": (third == 2) & medial & (v > CENTRAL_FROM_V),
            "TZa": v < 0,
        }
        part = np.select(list(rules.values()), [PARTS.index(name) for name in rules], PARTS.index("TZp"))
        numbers = np.cumsum([" ".join(place) in SECTORS for place in _PLACES]) - 1
        return np.asarray(numbers[(2 * third + (u > 0)) * len(PARTS) + part])

    def gland_on(self, level: Level) -> Region:
        if level not in self._outlines:
            self._outlines[level] = level.region_of(self._gland, self._stack.grid)
        return self._outlines[level]

    def distances_mm(self, lps: Array) -> Array:
        """To the nearest of `gland_points_lps`."""
        return np.asarray(scipy.spatial.KDTree(self.gland_points_lps).query(lps)[0])

    def _is_peripheral(self, lps: Array, u: Array, v: Array) -> Mask:
        if not self._has_zones:
            outer = np.hypot(u / INNER_HALF_AXES[0], (v - INNER_CENTRE_V) / INNER_HALF_AXES[1]) > 1
            return np.asarray(outer & (v >= STROMA_FROM_V))
        zones = self._zones_at(lps)
        if not zones.all():
            tree, nearest_zones = self._zoned_points
            zones[zones == 0] = nearest_zones[tree.query(lps[zones == 0])[1]]
        return np.asarray(zones == PERIPHERAL_ZONE)

    def _zones_at(self, lps: Array) -> Array:
        zones = self._result.zones
        assert zones is not None
        ijk = np.rint(apply_affine(zones.grid.lps_to_index, lps)).astype(int).clip(0, np.subtract(zones.grid.size, 1))
        return np.asarray(zones.array[tuple(ijk.T[::-1])])

    @cached_property
    def _has_zones(self) -> bool:
        return self._result.zones is not None and bool(self._zones_at(self.gland_points_lps).any())

    @cached_property
    def _zoned_points(self) -> "tuple[scipy.spatial.KDTree, Array]":
        zones = self._zones_at(self.gland_points_lps)
        return scipy.spatial.KDTree(self.gland_points_lps[zones > 0], balanced_tree=False), zones[zones > 0]
