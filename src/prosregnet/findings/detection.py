"""Which cancer foci the MRI showed, and which of its lesions the histology bears out."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from prosregnet.errors import InputError
from prosregnet.findings.foci import find_foci, find_mri_lesions
from prosregnet.findings.lesions import Lesion
from prosregnet.geometry.outlines import Region, parts_of
from prosregnet.results.histology import HistologyResult


class Status(StrEnum):
    DETECTED = "Detected"
    MISSED = "Missed"
    FALSE_POSITIVE = "MRI false positive"
    NOT_SAMPLED = "Not sampled"
    NOT_COMPARED = "No MRI lesions given"


@dataclass(frozen=True)
class OverlapRule:
    least_overlap_percent: int = 10
    least_sampled_percent: int = 50

    def __post_init__(self) -> None:
        if not (1 <= self.least_overlap_percent <= 100 and 1 <= self.least_sampled_percent <= 100):
            raise InputError("The overlap rule's percentages must lie between 1 and 100.")


RULE_WORDING = (
    "A focus is detected when it and an MRI lesion share at least {overlap}% of the smaller of the two. "
    "An MRI lesion that matches no focus is a false positive when at least {sampled}% of it was sampled, "
    "and otherwise not sampled. Only tissue of sections that have cancer outlines (even empty ones) "
    "and are not rejected counts as sampled."
)


@dataclass(frozen=True, eq=False)
class Finding:
    """A lesion with the figures that any `OverlapRule` judges it by. Percentages are whole, as they are shown."""

    lesion: Lesion
    partner_id: str | None
    """The lesion of the other kind that it overlaps most."""
    overlap_percent: int | None
    """None where the case has no MRI lesion label to compare with."""
    sampled_percent: int
    key_slice: int
    """The MRI slice that shows it best."""

    def status(self, rule: OverlapRule) -> Status | None:
        """None for an MRI lesion that matches a focus, as that focus stands for both."""
        if self.overlap_percent is None:
            return Status.NOT_COMPARED
        matched = self.overlap_percent >= rule.least_overlap_percent
        if not self.lesion.on_mri:
            return Status.DETECTED if matched else Status.MISSED
        if matched:
            return None
        return Status.FALSE_POSITIVE if self.sampled_percent >= rule.least_sampled_percent else Status.NOT_SAMPLED

    @cached_property
    def key_point_mm(self) -> tuple[float, float]:
        """A point well inside the lesion on `key_slice`."""
        largest = max(parts_of(self.lesion.regions[self.key_slice]), key=lambda part: part.area)
        point = largest.centroid if largest.contains(largest.centroid) else largest.representative_point()
        return point.x, point.y

    @property
    def location(self) -> str:
        """Such as `Left posterior`."""
        lesion = self.lesion
        return f"{lesion.side.capitalize()} {lesion.position}" + (
            "" if lesion.side_confirmed else " (side unconfirmed)"
        )

    @property
    def classes(self) -> str:
        return "–" if self.lesion.on_mri else ", ".join(self.lesion.classes) or "Cancer"

    @property
    def extent(self) -> str:
        """Its sections from apex to base, such as `s01 to s04`."""
        names = self.lesion.section_ids
        return f"{names[0]} to {names[-1]}" if len(names) > 2 else ", ".join(names) or "–"

    @property
    def evidence(self) -> str:
        """The figures behind the status, such as `64% with M1`."""
        if self.overlap_percent is None:
            return "–"
        overlap = f"{self.overlap_percent}% with {self.partner_id}" if self.partner_id else "None"
        return f"{overlap}; {self.sampled_percent}% sampled" if self.lesion.on_mri else overlap


def compare_with_mri(result: HistologyResult) -> list[Finding]:
    """Every cancer focus, then every MRI lesion."""
    foci, lesions = find_foci(result), find_mri_lesions(result)
    read = {
        each.record.mri_slice: each.outlines["sampled"] for each in result.kept_sections if "cancer" in each.outlines
    }
    sampled_mm2 = {lesion.id: _shared_areas_mm2(lesion.regions, read) for lesion in lesions}
    overlaps: dict[str, dict[str, int]] = {each.id: {} for each in (*foci, *lesions)}
    for lesion in lesions:
        for focus in foci:
            if shared := sum(_shared_areas_mm2(focus.regions, lesion.regions).values()):
                # Of the MRI lesion only the sampled part can overlap, so the rest must not count against it.
                smaller = max(shared, min(focus.total_area_mm2, sum(sampled_mm2[lesion.id].values())))
                overlaps[focus.id][lesion.id] = overlaps[lesion.id][focus.id] = round(100 * shared / smaller)

    def finding(lesion: Lesion, sampled_percent: int, key_slice: int) -> Finding:
        partners = overlaps[lesion.id]
        partner_id = max(partners, key=partners.__getitem__, default=None)
        overlap = max(partners.values(), default=0) if "cancer" in result.mri_labels else None
        return Finding(lesion, partner_id, overlap, sampled_percent, key_slice)

    findings = [finding(focus, 100, focus.widest_slice) for focus in foci]
    for lesion in lesions:
        areas = sampled_mm2[lesion.id]
        key_slice = max(areas, key=areas.__getitem__) if any(areas.values()) else lesion.widest_slice
        findings.append(finding(lesion, round(100 * sum(areas.values()) / lesion.total_area_mm2), key_slice))
    return findings


def _shared_areas_mm2(first: Mapping[int, Region], second: Mapping[int, Region]) -> dict[int, float]:
    return {index: first[index].intersection(second[index]).area for index in first if index in second}
