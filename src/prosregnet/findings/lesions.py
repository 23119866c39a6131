"""A lesion, outlined on histology or on the MRI, and its measures."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Literal

import numpy as np
import scipy
import shapely

from prosregnet.findings.grades import Grade, grade_from
from prosregnet.findings.sectors import SECTORS, SectorMap, zone_of
from prosregnet.findings.slabs import Slab
from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import Region, union_of, without
from prosregnet.results.histology import HistologyResult, SectionResult

BILATERAL_SHARE = 0.1
"""A lesion with at least this share of its volume on each side of the midline is bilateral."""
SIGNIFICANT_ML = 0.5
"""PI-RADS v2.1 calls a cancer of this size significant, whatever its grade."""
_SECTOR_SHARE, _SECTOR_MM3 = 0.1, 100.0
_NO_AREA_MM2 = 1e-9
_BESIDE_MM = 0.4


@dataclass(frozen=True, eq=False)
class Lesion:
    """A focus has a slab on each level that it lies on, and an MRI lesion one on each slice."""

    id: str
    slabs: Sequence[Slab]
    result: HistologyResult
    sector_map: SectorMap
    on_mri: bool = False
    name: str | None = None
    """That of an MRI lesion's own mask."""
    pi_rads: int | None = None

    def region_on(self, level: Level) -> Region:
        """Where it meets a plane, in millimetres on that."""
        regions = [region for slab in self.slabs if not (region := slab.cut_by(level.plane)).is_empty]
        return regions[0] if len(regions) == 1 else union_of(regions)

    @cached_property
    def _parts(self) -> list[tuple[SectionResult, Region]]:
        """Its region on the plane of each assessed section that it reaches, from apex to base."""
        sections = sorted(self.result.assessed_sections, key=lambda section: section.level.height_mm)
        parts = [(section, self.region_on(section.level)) for section in sections]
        tissue = "sampled" if self.on_mri else "cancer"
        return [
            (each, part) for each, part in parts if tissue in each.outlines and part.intersects(each.outlines[tissue])
        ]

    @property
    def sections(self) -> list[SectionResult]:
        return [section for section, _ in self._parts]

    @property
    def section_ids(self) -> list[str]:
        return [section.id for section in self.sections]

    @property
    def widest(self) -> Slab:
        return max(self.slabs, key=lambda slab: slab.region.area)

    @property
    def area_mm2(self) -> float:
        """Its largest area on one level."""
        return float(self.widest.region.area)

    @property
    def total_area_mm2(self) -> float:
        return float(sum(slab.region.area for slab in self.slabs))

    @property
    def length_mm(self) -> float:
        """Its longest diameter on one level."""
        return max(
            float(scipy.spatial.distance.pdist(shapely.get_coordinates(slab.region.convex_hull)).max())
            for slab in self.slabs
        )

    @property
    def thickness_mm(self) -> float:
        """What each outline stands for, on average. The gaps between levels add nothing."""
        return self.volume_mm3 / self.total_area_mm2

    @cached_property
    def volume_mm3(self) -> float:
        return sum(slab.volume_mm3 for slab in self.slabs)

    @property
    def centre_lps(self) -> Array:
        centres, volumes = [each.centre_lps for each in self.slabs], [each.volume_mm3 for each in self.slabs]
        return np.asarray(np.average(centres, axis=0, weights=volumes))

    @cached_property
    def points_lps(self) -> Array:
        return np.concatenate([slab.points_lps for slab in self.slabs])

    @cached_property
    def point_volumes_mm3(self) -> Array:
        counts = [len(slab.points_lps) for slab in self.slabs]
        return np.repeat(np.divide([slab.volume_mm3 for slab in self.slabs], counts), counts)

    @property
    def side(self) -> Literal["left", "right", "bilateral"]:
        """The patient's side."""
        left = self._shares_left_and_behind[0]
        return "right" if left < BILATERAL_SHARE else "left" if left > 1 - BILATERAL_SHARE else "bilateral"

    @property
    def side_confirmed(self) -> bool:
        return self.on_mri or all(section.side_is_certain for section in self.sections)

    @property
    def position(self) -> Literal["anterior", "posterior"]:
        return "posterior" if self._shares_left_and_behind[1] >= 0.5 else "anterior"

    @cached_property
    def _shares_left_and_behind(self) -> Array:
        left_and_behind = self.sector_map.places(self.points_lps)[:, :2] > 0
        return np.asarray(self.point_volumes_mm3 @ left_and_behind / self.volume_mm3)

    @cached_property
    def sector_volumes_mm3(self) -> Array:
        return np.bincount(self.sector_map.sectors_at(self.points_lps), self.point_volumes_mm3, len(SECTORS))

    @property
    def sectors(self) -> list[str]:
        """Those that hold a tenth of it or 0.1 mL, the fullest first."""
        volumes = self.sector_volumes_mm3
        least = min(_SECTOR_SHARE * self.volume_mm3, _SECTOR_MM3, volumes.max())
        return [SECTORS[number] for number in np.argsort(-volumes, kind="stable") if volumes[number] >= least]

    @property
    def zone(self) -> str:
        """The one that holds most of it: PZ, TZ, CZ or AS."""
        zones, numbers = np.unique([zone_of(sector) for sector in SECTORS], return_inverse=True)
        return str(zones[np.bincount(numbers, self.sector_volumes_mm3).argmax()])

    @cached_property
    def beyond_gland_mm(self) -> float:
        """How far it reaches outside the MRI's gland, on its own levels."""
        farthest = 0.0
        for slab in self.slabs:
            gland = self.sector_map.gland_on(slab.level)
            corners = shapely.get_coordinates(slab.region)
            if gland.is_empty:
                farthest = max(farthest, self.sector_map.distances_mm(slab.level.plane.to_lps(corners)).max())
            elif len(outside := corners[~shapely.contains_xy(gland, corners)]):
                farthest = max(farthest, shapely.distance(gland, shapely.points(outside)).max())
        return float(farthest)

    @property
    def borders_unknown(self) -> bool:
        """Whether gland that no assessed section speaks for lies next to it, so that it may be larger."""
        known = [section.level for section in self.result.assessed_sections]
        gland, half_slice_mm = self.sector_map.gland_points_lps, self.result.stack.thickness_mm / 2
        for slab, sign in product(self.slabs, (-1, 1)):
            plane, step_mm = slab.level.plane, sign * (slab.level.thickness_mm / 2 + _BESIDE_MM)
            beside = slab.centre_lps + sign * slab.level.thickness_mm * plane.plane_to_lps[:3, 2]
            in_gland = (np.abs(plane.depth_mm(gland) - step_mm) < half_slice_mm).any()
            if in_gland and not any(level.holds(beside) for level in known):
                return True
        return False

    @cached_property
    def _class_parts(self) -> list[tuple[Region, dict[str, Region], float]]:
        names = {name for name, role in self.result.record.classes.items() if role == "cancer" and name != "cancer"}
        parts = []
        for section, part in [] if self.on_mri else self._parts:
            own = shapely.intersection(part, section.outlines["cancer"]) if len(self._parts) > len(self.slabs) else part
            classes = {name: region for name, region in section.outlines.items() if name in names}
            parts.append((own, classes, section.level.thickness_mm))
        return parts

    @cached_property
    def classes(self) -> list[str]:
        """The cancer classes in a focus, the most extensive first."""
        areas: Counter[str] = Counter()
        for part, classes, _ in self._class_parts:
            areas.update({name: part.area - without(part, region).area for name, region in classes.items()})
        return [name for name, area in areas.most_common() if area > _NO_AREA_MM2]

    @cached_property
    def grade(self) -> Grade:
        return grade_from(self._class_parts)

    @property
    def significant(self) -> bool | None:
        """Of a focus: grade group 2 or more, or 0.5 mL. None for a smaller one whose grade is unknown."""
        if self.on_mri:
            return None
        if self.grade.high_grade or self.volume_mm3 >= 1000 * SIGNIFICANT_ML:
            return True
        return None if self.grade.group is None else False

    @cached_property
    def means(self) -> dict[str, float | None]:
        """The mean of `t2` and of each further series, or None for a series that does not cover the lesion."""
        grid, voxels = self.result.t2.grid, []
        for slab in self.slabs:
            raster = slab.level.raster(grid)
            on_plane = apply_affine(raster.pixel_to_plane, np.argwhere(raster.mask_of(slab.region))[:, ::-1])
            voxels.append(np.rint(apply_affine(grid.lps_to_index, slab.level.plane.to_lps(on_plane))).astype(int))
        ijk = np.concatenate(voxels)
        kji = tuple(ijk[((ijk >= 0) & (ijk < grid.size)).all(axis=1)].T[::-1])
        means: dict[str, float | None] = {}
        for name, volume in [*self.result.series.items(), ("t2", self.result.t2)]:
            values = volume.array[kji]
            if volume is not self.result.t2:
                values = values[values != 0]  # Zero marks what a series does not cover.
            means[name] = float(values.mean(dtype=float)) if values.size else None
        return {"t2": means["t2"]} | means
