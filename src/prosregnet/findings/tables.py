"""A result's findings as plain rows. They are kept in `findings.json`, so that a study need open no volume."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel, ValidationError

from prosregnet.findings.cuts import assessed_tissue
from prosregnet.findings.detection import Finding, Status, compare_with_mri
from prosregnet.findings.lesions import Lesion
from prosregnet.findings.sectors import SECTORS, SectorMap, ZonesSource
from prosregnet.findings.slabs import within
from prosregnet.io.files import staged_file
from prosregnet.results.folder import checksum
from prosregnet.results.histology import HistologyResult
from prosregnet.version import __version__

FINDINGS_FILE = "findings.json"


class LesionRow(BaseModel):
    id: str
    on_mri: bool
    status: Status
    name: str | None
    pi_rads: int | None
    matches: list[str]
    """The lesions of the other kind that it matches."""
    overlap_percent: int | None
    sampled_percent: int
    side: str
    position: str
    zone: str
    sectors: list[str]
    classes: list[str]
    sections: list[str]
    gleason_score: str | None
    grade_group: int | None
    pattern_4_percent: int | None
    significant: bool | None
    index_lesion: bool
    area_mm2: float
    total_area_mm2: float
    length_mm: float
    thickness_mm: float
    volume_mm3: float
    beyond_gland_mm: float
    borders_unknown: bool | None
    centre_lps: list[float]
    means: dict[str, float | None]

    @classmethod
    def of(cls, finding: Finding) -> Self:
        lesion = finding.lesion
        own = {
            "status": finding.status(),
            "matches": [each.id for each in finding.matches],
            "overlap_percent": finding.overlap_percent,
            "sampled_percent": finding.sampled_percent,
            "sections": lesion.section_ids,
            "gleason_score": lesion.grade.score,
            "grade_group": lesion.grade.group,
            "pattern_4_percent": lesion.grade.pattern_4_percent,
            "index_lesion": finding.is_index,
            "borders_unknown": None if lesion.on_mri else lesion.borders_unknown,
            "centre_lps": lesion.centre_lps.tolist(),
        }
        return cls.model_validate(own | {key: getattr(lesion, key) for key in cls.model_fields.keys() - own.keys()})


class SectorRow(BaseModel):
    sector: str
    sampled_percent: int
    foci: list[str]
    mri_lesions: list[str]
    status: Status | None
    """None for a sector that was sampled, and in which neither shows anything."""


class CaseFindings(BaseModel):
    source: str
    """A checksum of all that these rows follow from."""
    lesions: list[LesionRow]
    """Those that are large enough to count."""
    sectors: list[SectorRow]
    small_foci_mm3: list[float]
    small_mri_lesions: int
    gland_mm3: float
    sampled_percent: int
    """Of the gland."""
    zones_source: ZonesSource
    caveats: list[str]

    @classmethod
    def of(cls, result: HistologyResult, findings: Sequence[Finding], sector_map: SectorMap) -> Self:
        counted = [each for each in findings if each.counted]
        small = [each.lesion for each in findings if not each.counted]
        numbers = sector_map.sectors_at(sector_map.gland_points_lps)
        sampled = within(sector_map.gland_points_lps, assessed_tissue(result))
        shares = np.bincount(numbers, sampled, len(SECTORS)) / np.maximum(np.bincount(numbers, None, len(SECTORS)), 1)
        return cls(
            source=_source_of(result),
            lesions=[LesionRow.of(each) for each in counted],
            sectors=_sector_rows(result, counted, np.rint(100 * shares).astype(int).tolist()),
            small_foci_mm3=[round(each.volume_mm3, 3) for each in small if not each.on_mri],
            small_mri_lesions=sum(each.on_mri for each in small),
            gland_mm3=np.count_nonzero(result.gland.array) * float(np.prod(result.gland.grid.spacing_mm)),
            sampled_percent=round(100 * float(sampled.mean())),
            zones_source=sector_map.zones_source,
            caveats=sector_map.caveats,
        )

    @classmethod
    def stored(cls, result: HistologyResult) -> Self | None:
        """None unless the stored rows still hold."""
        try:
            rows = cls.model_validate_json((result.folder / FINDINGS_FILE).read_bytes())
        except (OSError, ValidationError):
            return None
        return rows if rows.source == _source_of(result) else None

    @classmethod
    def read(cls, result: HistologyResult) -> Self:
        """The stored rows, or else new ones."""
        if stored := cls.stored(result):
            return stored
        sector_map = SectorMap(result)
        return cls.of(result, compare_with_mri(result, sector_map), sector_map)

    def write(self, folder: Path) -> None:
        with staged_file(folder / FINDINGS_FILE) as staging:
            staging.write_text(self.model_dump_json(), encoding="utf-8")

    def named(self, ids: Sequence[str]) -> list[LesionRow]:
        return [row for row in self.lesions if row.id in ids]


def _sector_rows(result: HistologyResult, counted: Sequence[Finding], sampled_percents: list[int]) -> list[SectorRow]:
    rule, compared = result.record.rule, "cancer" in result.mri_labels
    held: dict[str, list[Lesion]] = {sector: [] for sector in SECTORS}
    matched: set[tuple[str, bool]] = set()
    for finding in counted:
        lesion = finding.lesion
        numbers = lesion.sector_map.sectors_at(lesion.points_lps)
        near = within(lesion.points_lps, [slab for each in finding.matches for slab in each.slabs], rule.tolerance_mm)
        for sector in lesion.sectors:
            held[sector].append(lesion)
            if 100 * near[numbers == SECTORS.index(sector)].mean() >= rule.least_overlap_percent:
                matched.add((sector, lesion.on_mri))
    rows = []
    for sector, sampled in zip(SECTORS, sampled_percents, strict=True):
        foci, lesions = ([each.id for each in held[sector] if each.on_mri == on_mri] for on_mri in (False, True))
        status: Status | None
        if foci:
            seen = lesions or (sector, False) in matched
            status = Status.NOT_COMPARED if not compared else Status.DETECTED if seen else Status.MISSED
        elif (sector, True) in matched:
            status = Status.CONFIRMED
        elif sampled < rule.least_sampled_percent:
            status = Status.NOT_SAMPLED
        else:
            status = Status.FALSE_POSITIVE if lesions else None
        rows.append(SectorRow(sector=sector, sampled_percent=sampled, foci=foci, mri_lesions=lesions, status=status))
    return rows


def _source_of(result: HistologyResult) -> str:
    record = result.record
    stated = record.model_dump_json(include={"rule", "classes", "mri_lesions", "mri_checksum", "mri_series"})
    sections = [(each.id, each.record.plane_to_lps, each.record.thickness_mm) for each in result.assessed_sections]
    files = [result.folder / "outlines", result.folder / "transforms", result.gland_path, result.zones_path]
    files += [*result.mri_label_paths.values()]
    sizes = [path.stat().st_size for path in result.series_paths.values()]
    parts = [__version__, stated, sections, sizes, *(checksum(path) for path in files if path.exists())]
    return hashlib.sha256(repr(parts).encode()).hexdigest()
