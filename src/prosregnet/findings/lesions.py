"""A lesion, outlined on histology or on the MRI, and its measures."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import shapely
from scipy.spatial.distance import pdist

from prosregnet.geometry.affine import Array
from prosregnet.geometry.outlines import Region, mask_of, moved_by
from prosregnet.results.histology import HistologyResult, SectionResult

BILATERAL_SHARE = 0.1
"""A lesion with at least this share of its volume on each side of the midline is bilateral."""
_HALF_PLANE = shapely.box(0, -1e4, 1e4, 1e4)
_LEFT, _POSTERIOR = 0, 1


@dataclass(frozen=True, eq=False)
class Lesion:
    """`regions` holds its area on each MRI slice, in millimetres on that slice's plane."""

    id: str
    regions: Mapping[int, Region]
    result: HistologyResult
    gland_centres_mm: Array
    """The middle of the MRI's gland on every slice, through which the midline runs."""
    on_mri: bool = False

    @cached_property
    def sections(self) -> list[SectionResult]:
        """From apex to base."""
        sections = [section for section in self.result.kept_sections if section.record.mri_slice in self.regions]
        return sorted(sections, key=lambda section: section.record.mri_position_lps[2])

    @property
    def section_ids(self) -> list[str]:
        return [section.id for section in self.sections]

    @property
    def widest_slice(self) -> int:
        return max(self.regions, key=lambda index: self.regions[index].area)

    @property
    def area_mm2(self) -> float:
        """Its largest area on one slice."""
        return float(self.regions[self.widest_slice].area)

    @property
    def total_area_mm2(self) -> float:
        return float(sum(region.area for region in self.regions.values()))

    @property
    def length_mm(self) -> float:
        """Its longest diameter on one slice."""
        return max(float(pdist(shapely.get_coordinates(each.convex_hull)).max()) for each in self.regions.values())

    @property
    def thickness_mm(self) -> float:
        """What each outline is taken to stand for: one MRI slice. Slices without a section add nothing."""
        return self.result.stack.thickness_mm

    @property
    def volume_mm3(self) -> float:
        return self.total_area_mm2 * self.thickness_mm

    @property
    def centre_lps(self) -> Array:
        centres = [
            self.result.stack.plane(index).to_lps(each.centroid.coords[0]) for index, each in self.regions.items()
        ]
        centre: Array = np.average(centres, axis=0, weights=[each.area for each in self.regions.values()])
        return centre

    @property
    def side(self) -> Literal["left", "right", "bilateral"]:
        """The patient's side."""
        left = self._share_towards(_LEFT)
        return "right" if left < BILATERAL_SHARE else "left" if left > 1 - BILATERAL_SHARE else "bilateral"

    @property
    def side_confirmed(self) -> bool:
        return self.on_mri or all(section.record.side_confirmed for section in self.sections)

    @property
    def position(self) -> Literal["anterior", "posterior"]:
        return "posterior" if self._share_towards(_POSTERIOR) >= 0.5 else "anterior"

    @cached_property
    def classes(self) -> list[str]:
        """The cancer classes in a focus, the most extensive first."""
        names = [name for name, role in self.result.record.classes.items() if role == "cancer" and name != "cancer"]
        areas = dict.fromkeys([] if self.on_mri else names, 0.0)
        for section in self.sections:
            for name in areas.keys() & section.outlines.keys():
                areas[name] += section.outlines[name].intersection(self.regions[section.record.mri_slice]).area
        return sorted((name for name in areas if areas[name] > 0), key=lambda name: -areas[name])

    @cached_property
    def means(self) -> dict[str, float | None]:
        """The mean of `t2` and of each further series, or None for a series that does not cover the lesion."""
        stack = self.result.stack
        masks = {index: mask_of(region, stack.size, stack.pixel_to_plane) for index, region in self.regions.items()}
        means: dict[str, float | None] = {}
        for name, volume in [*self.result.series.items(), ("t2", self.result.t2)]:
            values = np.concatenate([stack.view(volume.array)[index][mask] for index, mask in masks.items()])
            if volume is not self.result.t2:
                values = values[values != 0]  # Zero marks what a series does not cover.
            means[name] = float(values.mean(dtype=float)) if values.size else None
        return {"t2": means["t2"]} | means

    def _share_towards(self, lps_axis: int) -> float:
        """The share beyond the gland's middle along an axis of the patient, however the slices are turned."""
        beyond = 0.0
        for index, region in self.regions.items():
            x, y = self.result.stack.plane(index).plane_to_lps[lps_axis, :2]
            half_to_plane = np.column_stack([[x, y, 0], [-y, x, 0], [*self.gland_centres_mm[index], 1]])
            beyond += region.intersection(moved_by(half_to_plane, _HALF_PLANE)).area
        return beyond / self.total_area_mm2
