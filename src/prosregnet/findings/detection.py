"""Which cancer foci the MRI showed, and which of its lesions the histology bears out."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import numpy as np

from prosregnet.findings.cuts import assessed_tissue, level_through
from prosregnet.findings.foci import find_foci, find_mri_lesions
from prosregnet.findings.lesions import Lesion
from prosregnet.findings.sectors import SectorMap
from prosregnet.findings.slabs import within
from prosregnet.geometry.affine import Mask
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import parts_of
from prosregnet.results.histology import HistologyResult
from prosregnet.results.rule import OverlapRule
from prosregnet.results.showing.measure_names import figure, key_title

_LEAST_SIZE_RATIO = 1 / 3
"""A lesion too small to count still matches one of about its size, as MRI shows about a third of a tumour."""
_WORTH_SAYING_MM = 0.5


class Status(StrEnum):
    DETECTED = "Detected"
    MISSED = "Missed"
    CONFIRMED = "Cancer confirmed"
    FALSE_POSITIVE = "MRI false positive"
    NOT_SAMPLED = "Not sampled"
    NOT_COMPARED = "No MRI lesions given"
    TOO_SMALL = "Too small to count"


RULE_WORDING = (
    "A focus is detected when at least {overlap}% of it, or of an MRI lesion, lies within {tolerance} mm of the other. "
    "An MRI lesion that matches no focus is a false positive when at least {sampled}% of it was sampled, "
    "and otherwise not sampled. Lesions under {least} mL are not counted. Only tissue of sections that were "
    "assessed for cancer and are not rejected counts as sampled."
)


def rule_in_words(rule: OverlapRule) -> str:
    return RULE_WORDING.format(
        overlap=rule.least_overlap_percent,
        sampled=rule.least_sampled_percent,
        tolerance=f"{rule.tolerance_mm:g}",
        least=f"{rule.least_volume_ml:g}",
    )


@dataclass(frozen=True, eq=False)
class Finding:
    """A lesion, judged by its result's rule. Percentages are whole, as they are shown."""

    lesion: Lesion
    rule: OverlapRule
    overlaps: Mapping[Lesion, int] | None
    """With each lesion of the other kind. None where the case has no MRI lesion label to compare with."""
    sampled_percent: int
    counted: bool
    is_index: bool = False

    @property
    def overlap_percent(self) -> int | None:
        return None if self.overlaps is None else max(self.overlaps.values(), default=0)

    @property
    def partner(self) -> Lesion | None:
        """The lesion of the other kind that it overlaps most."""
        overlaps = self.overlaps or {}
        return max(overlaps, key=lambda other: (overlaps[other], other.volume_mm3), default=None)

    @property
    def matches(self) -> list[Lesion]:
        return [other for other, percent in (self.overlaps or {}).items() if percent >= self.rule.least_overlap_percent]

    def status(self, rule: OverlapRule | None = None) -> Status:
        """By the result's rule, or by the two percentages of another."""
        rule = rule or self.rule
        if not self.counted:
            return Status.TOO_SMALL
        if self.overlap_percent is None:
            return Status.NOT_COMPARED
        matched = self.overlap_percent >= rule.least_overlap_percent
        if not self.lesion.on_mri:
            return Status.DETECTED if matched else Status.MISSED
        if matched:
            return Status.CONFIRMED
        return Status.FALSE_POSITIVE if self.sampled_percent >= rule.least_sampled_percent else Status.NOT_SAMPLED

    @cached_property
    def key_level(self) -> Level:
        """The level that shows it best: a section's, if one reaches it."""
        lesion = self.lesion
        sections = lesion.sections or [each for each in lesion.result.sections if lesion.region_on(each.level).area]
        levels = [level_through(lesion.result, each.plane.to_lps([0, 0]), each.level) for each in sections]
        own = level_through(lesion.result, lesion.widest.points_lps[len(lesion.widest.points_lps) // 2])
        return max(levels, key=lambda level: lesion.region_on(level).area, default=own)

    @cached_property
    def key_point_mm(self) -> tuple[float, float]:
        """A point well inside the lesion on `key_level`."""
        largest = max(parts_of(self.lesion.region_on(self.key_level)), key=lambda part: part.area)
        point = largest.centroid if largest.contains(largest.centroid) else largest.representative_point()
        return point.x, point.y

    @property
    def location(self) -> str:
        """Such as `Left posterior`."""
        lesion = self.lesion
        doubt = "" if lesion.side_confirmed else " (side unconfirmed)"
        return f"{lesion.side.capitalize()} {lesion.position}{doubt}"

    @property
    def classes(self) -> str:
        """A focus's grade or else its classes; an MRI lesion's name and score."""
        lesion, grade = self.lesion, self.lesion.grade
        if lesion.on_mri:
            scored = lesion.pi_rads and "rads" not in (lesion.name or "").casefold()
            return ", ".join(filter(None, [lesion.name, f"PI-RADS {lesion.pi_rads}" if scored else None])) or "–"
        if grade.group:
            share = f", {grade.pattern_4_percent}% pattern 4" if grade.pattern_4_percent else ""
            return f"{grade.score + ', ' if grade.score else ''}group {grade.group}{share}"
        return ", ".join(lesion.classes) or "Ungraded"

    @property
    def remarks(self) -> list[str]:
        return [*["index"] * self.is_index, *["significant"] * bool(self.lesion.significant)]

    @property
    def details(self) -> list[str]:
        """Its other measures, in words."""
        lesion = self.lesion
        sectors = lesion.sectors
        return [
            *[f"Overlap: {self.evidence}"] * (self.overlaps is not None),
            *[f"On {self.extent}"] * bool(lesion.sections),
            f"{lesion.zone}: {', '.join(sectors[:3])}" + f" and {len(sectors) - 3} more" * (len(sectors) > 3),
            *[f"{lesion.beyond_gland_mm:.1f} mm beyond the gland"] * (lesion.beyond_gland_mm >= _WORTH_SAYING_MM),
            *(f"Mean {key_title(name)} {figure(mean)}" for name, mean in lesion.means.items() if mean is not None),
        ]

    @property
    def extent(self) -> str:
        """Its sections from apex to base, such as `s01 to s04`."""
        names = list(dict.fromkeys(each.record.section or each.id for each in self.lesion.sections))
        return f"{names[0]} to {names[-1]}" if len(names) > 2 else ", ".join(names) or "–"

    @property
    def evidence(self) -> str:
        """The figures behind the status, such as `64% with M1`."""
        if self.overlap_percent is None:
            return "–"
        overlap = f"{self.overlap_percent}% with {self.partner.id}" if self.partner else "none"
        return f"{overlap}; {self.sampled_percent}% sampled" if self.lesion.on_mri else overlap


def compare_with_mri(result: HistologyResult, sector_map: SectorMap | None = None) -> list[Finding]:
    """Every cancer focus, then every MRI lesion, by the rule that is stored with the result."""
    rule, sector_map = result.record.rule, sector_map or SectorMap(result)
    foci, lesions = find_foci(result, sector_map), find_mri_lesions(result, sector_map)
    # A lesion that a radiologist named counts however small it is; its stray voxels do not.
    named = {lesion.name: lesion for lesion in reversed(lesions) if lesion.name}.values()
    counted = {each for each in (*foci, *lesions) if each.volume_mm3 >= 1000 * rule.least_volume_ml} | {*named}
    tissue = assessed_tissue(result)
    sampled = {lesion: within(lesion.points_lps, tissue) for lesion in lesions}
    overlaps: dict[Lesion, dict[Lesion, int]] = {each: {} for each in (*foci, *lesions)}
    for lesion in lesions:
        for focus in foci:
            small, large = sorted((focus, lesion), key=lambda each: each.volume_mm3)
            alike = large in counted and small.volume_mm3 >= _LEAST_SIZE_RATIO * large.volume_mm3
            if (alike or {small, large} <= counted) and (percent := _overlap(focus, lesion, sampled[lesion], rule)):
                overlaps[focus][lesion] = overlaps[lesion][focus] = percent

    index = _index_lesion([focus for focus in foci if focus in counted])
    findings = []
    for each, partners in overlaps.items():
        compared = partners if "cancer" in result.mri_labels else None
        share = round(100 * each.point_volumes_mm3 @ sampled[each] / each.volume_mm3) if each.on_mri else 100
        findings.append(Finding(each, rule, compared, share, each in counted, each is index))
    return findings


def _overlap(focus: Lesion, lesion: Lesion, sampled: Mask, rule: OverlapRule) -> int:
    """The share of either that lies within the tolerance of the other, whichever is greater."""
    near_lesion = within(focus.points_lps, lesion.slabs, rule.tolerance_mm)
    near_focus = within(lesion.points_lps, focus.slabs, rule.tolerance_mm)
    # Of the MRI lesion only the known part can bear on it, but a mere sliver of that proves nothing.
    known_mm3 = float(lesion.point_volumes_mm3 @ (sampled | near_focus))
    known_mm3 = max(known_mm3, _LEAST_SIZE_RATIO * min(lesion.volume_mm3, focus.volume_mm3))
    shares = focus.point_volumes_mm3 @ near_lesion / focus.volume_mm3, lesion.point_volumes_mm3 @ near_focus / known_mm3
    return round(100 * float(np.max(shares)))


def _index_lesion(foci: list[Lesion]) -> Lesion | None:
    """That of the highest grade group and then the largest; simply the largest unless all are graded."""
    graded = all(focus.grade.group for focus in foci)
    return max(foci, key=lambda focus: (focus.grade.group if graded else 0, focus.volume_mm3), default=None)
