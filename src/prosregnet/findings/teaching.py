"""Scoring the marks that a reader set on the MRI before seeing the pathology."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from prosregnet.findings.cuts import assessed_tissue
from prosregnet.findings.detection import Finding
from prosregnet.findings.slabs import Slab, projected, within
from prosregnet.geometry.affine import Array
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import Region, union_of
from prosregnet.results.histology import HistologyResult

_MOST_PARTS, _CELL_MM = 200, 0.5
SCORE_WORDING = (
    "You found {found} of {foci} cancer foci, and {significant_found} of {significant} significant ones. "
    "Marks on benign tissue: {benign}. Marks where the pathology is unknown or too small to count: {unknown}."
)


@dataclass(frozen=True)
class Score:
    found: list[Finding]
    missed: list[Finding]
    benign: int
    unknown: int

    def __str__(self) -> str:
        found, missed = (sum(bool(each.lesion.significant) for each in side) for side in (self.found, self.missed))
        return SCORE_WORDING.format(
            found=len(self.found),
            foci=len(self.found) + len(self.missed),
            significant_found=found,
            significant=found + missed,
            benign=self.benign,
            unknown=self.unknown,
        )


def score_marks(result: HistologyResult, findings: Sequence[Finding], marks_lps: Array) -> Score:
    """A mark finds a focus when it lies within the rule's tolerance of it."""
    reach_mm = result.record.rule.tolerance_mm
    hits = {each: within(marks_lps, each.lesion.slabs, reach_mm) for each in findings if _is_target(each)}
    stray = ~within(marks_lps, [slab for each in hits for slab in each.lesion.slabs], reach_mm)
    benign = stray & within(marks_lps, assessed_tissue(result)) & ~within(marks_lps, _small_slabs(findings))
    return Score(
        [each for each, hit in hits.items() if hit.any()],
        [each for each, hit in hits.items() if not hit.any()],
        int(benign.sum()),
        int((stray & ~benign).sum()),
    )


def targets_on(level: Level, findings: Sequence[Finding]) -> dict[str, Region]:
    """Where on a level a mark finds each focus, for a page to score by as `score_marks` does."""
    targets = {
        each.lesion.id: _reached(level, each.lesion.slabs, each.rule.tolerance_mm)
        for each in filter(_is_target, findings)
    }
    return {name: region for name, region in targets.items() if not region.is_empty}


def benign_on(level: Level, result: HistologyResult, findings: Sequence[Finding]) -> Region:
    """Where a mark that finds no focus is wrong."""
    return _reached(level, assessed_tissue(result), 0).difference(_reached(level, _small_slabs(findings), 0))


def _reached(level: Level, slabs: Sequence[Slab], reach_mm: float) -> Region:
    regions = []
    for slab in slabs:
        above_mm = max(abs(float(level.plane.depth_mm(slab.centre_lps))) - slab.level.thickness_mm / 2, 0)
        if above_mm <= reach_mm:
            region = projected(slab.region, slab.level.plane, level.plane)
            regions.append(_widened(region, (reach_mm**2 - above_mm**2) ** 0.5) if reach_mm else region)
    return union_of(regions)


def _widened(region: Region, reach_mm: float) -> Region:
    if shapely.get_num_geometries(region) > _MOST_PARTS:  # Glands outlined one by one: a point in each cell will do.
        cells = np.unique(np.rint(shapely.get_coordinates(region) / _CELL_MM), axis=0)
        return shapely.union_all(shapely.buffer(shapely.points(_CELL_MM * cells), max(reach_mm, _CELL_MM), quad_segs=4))
    return region.simplify(0.05).buffer(reach_mm)


def _is_target(finding: Finding) -> bool:
    return finding.counted and not finding.lesion.on_mri


def _small_slabs(findings: Sequence[Finding]) -> list[Slab]:
    return [slab for each in findings if not (each.counted or each.lesion.on_mri) for slab in each.lesion.slabs]
