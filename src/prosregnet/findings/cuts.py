"""A result level by level. The fragments of one cut share a level, and are read together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from prosregnet.findings.slabs import Slab, projected
from prosregnet.geometry.affine import Array, affine_from
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import Region, union_of
from prosregnet.geometry.planes import SlicePlane
from prosregnet.results.histology import HistologyResult, SectionResult


@dataclass(frozen=True, eq=False)
class Cut:
    """A level and the sections on it, which are none where only the MRI is looked at."""

    level: Level
    sections: Sequence[SectionResult] = ()

    @property
    def plane(self) -> SlicePlane:
        return self.level.plane

    def outline(self, name: str) -> Region:
        """A label of all its sections, in millimetres on `plane`."""
        regions = [self.outline_of(each, name) for each in self.sections if name in each.outlines]
        return regions[0] if len(regions) == 1 else union_of(regions)

    @property
    def picture(self) -> tuple[Array, Array]:
        """Its histology in RGB on black, and the matrix from those pixels to `plane`."""
        first = self.sections[0]
        pixels, pixel_to_own = first.picture
        corner_mm = self.plane.from_lps(first.plane.to_lps(pixel_to_own[:2, 2]))
        return pixels, affine_from(pixel_to_own[:2, :2], corner_mm)

    def outline_of(self, section: SectionResult, name: str) -> Region:
        return projected(section.outlines[name], section.plane, self.plane)


def cuts_of(result: HistologyResult, sections: Iterable[SectionResult]) -> list[Cut]:
    """From apex to base. The planes' origins lie above one another, so a place has the same `x, y` on each."""
    groups: list[list[SectionResult]] = []
    for section in sorted(sections, key=lambda each: each.level.height_mm):
        if groups and groups[-1][0].level.is_same(section.level):
            groups[-1].append(section)
        else:
            groups.append([section])
    return [Cut(level_through(result, each[0].plane.to_lps([0, 0]), each[0].level), each) for each in groups]


def level_through(result: HistologyResult, point_lps: Array, like: Level | None = None) -> Level:
    """The level through a point that is parallel to `like`, or else to the result's sections."""
    first = result.sections[0]
    like = like or first.level
    axes, origin = like.plane.plane_to_lps[:3, :3], first.plane.to_lps([0, 0])
    normal = axes[:, 2]
    return Level(SlicePlane(affine_from(axes, origin + normal * (normal @ (point_lps - origin)))), like.thickness_mm)


def assessed_tissue(result: HistologyResult) -> list[Slab]:
    """Where tissue without an outline is known to be benign."""
    return [Slab(block_of(result, each.level), each.outlines["sampled"]) for each in result.assessed_sections]


def block_of(result: HistologyResult, level: Level) -> Level:
    """What a level fills in the labels, so that no gap or overlap is left between neighbours."""
    return level.widened(section.level for section in result.sections)
