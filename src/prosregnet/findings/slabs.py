"""Outlines with the thickness that they stand for: the solids that lesions and sampled tissue are made of."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from prosregnet.geometry.affine import Array, Mask, pixel_centres
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import Region, moved_by, parts_of, union_of
from prosregnet.geometry.planes import IN_PLANE, SlicePlane

_POINTS_WANTED = 400
_PARALLEL_SLOPE, _FAR_MM = 1e-3, 1e4


@dataclass(frozen=True, eq=False)
class Slab:
    """`region` is in millimetres on the level's plane."""

    level: Level
    region: Region

    @property
    def volume_mm3(self) -> float:
        return float(self.region.area * self.level.thickness_mm)

    @property
    def centre_lps(self) -> Array:
        return self.level.plane.to_lps(self.region.centroid.coords[0])

    @cached_property
    def points_lps(self) -> Array:
        """Spread evenly over its middle plane. There is at least one."""
        step_mm = float(np.clip(np.sqrt(self.region.area / _POINTS_WANTED), 0.2, 1))
        low, high = np.reshape(self.region.bounds, (2, 2))
        counts = np.ceil((high - low) / step_mm).astype(int)
        points = (low + high) / 2 + step_mm * (pixel_centres(*counts).reshape(-1, 2) - (counts - 1) / 2)
        shapely.prepare(self.region)
        inside = points[shapely.contains_xy(self.region, points)]
        return self.level.plane.to_lps(inside if len(inside) else self.region.representative_point().coords)

    def cut_by(self, plane: SlicePlane) -> Region:
        """What a plane at any slant shows of it, in millimetres on that plane."""
        to_slab, half_mm = self.level.plane.lps_to_plane @ plane.plane_to_lps, self.level.thickness_mm / 2
        slope, depth_mm = to_slab[2, :2], to_slab[2, 3]
        if np.abs(slope).max() < _PARALLEL_SLOPE:
            met = abs(plane.depth_mm(self.centre_lps)) <= half_mm
            return projected(self.region, self.level.plane, plane) if met else shapely.MultiPolygon()
        # The plane runs inside the slab along one band.
        ends = np.outer([-half_mm - depth_mm, half_mm - depth_mm], slope) / (slope @ slope)
        along = _FAR_MM * np.array([-slope[1], slope[0]]) / np.linalg.norm(slope)
        band = shapely.Polygon([ends[0] - along, ends[0] + along, ends[1] + along, ends[1] - along])
        return union_of(parts_of(moved_by(np.linalg.inv(to_slab[IN_PLANE]), self.region) & band))


def within(points_lps: Array, slabs: Iterable[Slab], reach_mm: float = 0) -> Mask:
    """Which points lie in one of the slabs, or no farther from one than `reach_mm`."""
    found = np.zeros(len(points_lps), bool)
    for slab in slabs:
        plane = slab.level.plane
        above_mm = np.maximum(np.abs(plane.depth_mm(points_lps)) - slab.level.thickness_mm / 2, 0)
        open_ = np.flatnonzero(~found & (above_mm <= reach_mm))
        xy = plane.from_lps(points_lps[open_])
        shapely.prepare(slab.region)
        if reach_mm:
            found[open_] = shapely.dwithin(slab.region, shapely.points(xy), np.sqrt(reach_mm**2 - above_mm[open_] ** 2))
        else:
            found[open_] = shapely.contains_xy(slab.region, xy)
    return found


def projected(region: Region, source: SlicePlane, target: SlicePlane) -> Region:
    """A region of one plane, as seen along the other's normal."""
    source_to_target = (target.lps_to_plane @ source.plane_to_lps)[IN_PLANE]
    return region if np.allclose(source_to_target, np.eye(3), atol=1e-6) else moved_by(source_to_target, region)
