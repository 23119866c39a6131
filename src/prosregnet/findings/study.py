"""One case's part in a study: whether it counts, and its rows in the three tables."""

from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from prosregnet.findings import columns
from prosregnet.findings.detection import Status
from prosregnet.findings.sectors import zone_of
from prosregnet.findings.tables import CaseFindings
from prosregnet.results.histology import HistologyResult
from prosregnet.results.histology_record import HistologyRecord
from prosregnet.results.reasons import State

Row = dict[str, object]
FAILED = "Not registered by the last run of the cohort, or its result cannot be read"
_WORDS = {
    Status.DETECTED: "detected",
    Status.CONFIRMED: "detected",
    Status.MISSED: "missed",
    Status.FALSE_POSITIVE: "false positive",
    Status.NOT_SAMPLED: "not sampled",
    None: "benign",
}


@dataclass(frozen=True)
class StudyCase:
    folder: Path
    record: HistologyRecord
    findings: CaseFindings
    left_out: str | None
    """Why it is not in the statistics."""
    lesion_rows: list[Row]

    @classmethod
    def of(cls, result: HistologyResult, include_flagged: bool = False) -> Self:
        findings, left_out = CaseFindings.read(result), _why_left_out(result, include_flagged)
        rows = [
            {"case": result.record.id, "lesion": row.id, "source": "mri" if row.on_mri else "histology"}
            | {"finding": _WORDS.get(row.status), "counted": not left_out}
            | columns.state_cells(result)
            | {"name": row.name, "pi_rads": row.pi_rads}
            | {"overlap_percent": row.overlap_percent, "sampled_percent": row.sampled_percent}
            | columns.grade_cells(row)
            | columns.lesion_cells(result, row)
            | columns.series_cells(result, row)
            for row in findings.lesions
        ]
        return cls(result.folder, result.record, findings, left_out, rows)

    @property
    def unassessed_sections(self) -> int:
        return sum(not each.assessed and each.id not in self.record.rejected for each in self.record.sections)

    @property
    def patient_row(self) -> Row:
        record, findings = self.record, self.findings
        foci = [row for row in findings.lesions if not row.on_mri]
        index = next((row for row in foci if row.index_lesion), None)
        statuses = Counter(row.status for row in findings.lesions)
        significant = Counter(row.status for row in foci if row.significant)
        pathology: Row = {
            "foci": len(foci),
            "significant_foci": significant.total(),
            "small_foci": len(findings.small_foci_mm3),
            "cancer_ml": (sum(row.volume_mm3 for row in foci) + sum(findings.small_foci_mm3)) / 1000,
            "grade_group": max(filter(None, (row.grade_group for row in foci)), default=None),
        }
        mri: Row = {
            "mri_lesions": len(findings.lesions) - len(foci),
            "small_mri_lesions": findings.small_mri_lesions,
            "pi_rads": max(filter(None, (row.pi_rads for row in findings.lesions)), default=None),
        }
        compared: Row = {
            "detected": statuses[Status.DETECTED],
            "missed": statuses[Status.MISSED],
            "significant_missed": significant[Status.MISSED],
            "index_lesion_detected": index and index.status is Status.DETECTED,
            "confirmed_mri_lesions": statuses[Status.CONFIRMED],
            "false_positives": statuses[Status.FALSE_POSITIVE],
            "not_sampled": statuses[Status.NOT_SAMPLED],
        }
        assessed = len(record.sections) > len(record.rejected) + self.unassessed_sections
        given = "cancer" in record.mri_labels
        return {
            **{"case": record.id, "counted": not self.left_out, "left_out": self.left_out},
            **{"state": record.state, "review": " | ".join(record.review), "sections": len(record.sections)},
            **{"rejected_sections": len(record.rejected), "unassessed_sections": self.unassessed_sections},
            **{"gland_ml": findings.gland_mm3 / 1000, "sampled_percent": findings.sampled_percent},
            **_blank_unless(assessed, pathology),
            **_blank_unless(given, mri),
            **_blank_unless(assessed and given, compared),
            **{"zones": findings.zones_source, "method": record.method},
            **asdict(record.rule),
            **record.measures,
        }

    @property
    def sector_rows(self) -> list[Row]:
        rows, review = [], " | ".join(self.record.review)
        for row in self.findings.sectors:
            foci, lesions = self.findings.named(row.foci), self.findings.named(row.mri_lesions)
            side, third, _ = row.sector.split()
            cells: Row = {"case": self.record.id, "sector": row.sector, "side": side, "third": third}
            cells |= {"zone": zone_of(row.sector), "finding": _WORDS.get(row.status), "counted": not self.left_out}
            cells |= {"review": review, "sampled_percent": row.sampled_percent}
            cells |= {"foci": row.foci, "mri_lesions": row.mri_lesions}
            cells["grade_group"] = max(filter(None, (each.grade_group for each in foci)), default=None)
            cells["significant"] = max(
                (each.significant for each in foci if each.significant is not None), default=None
            )
            cells["pi_rads"] = max(filter(None, (each.pi_rads for each in lesions)), default=None)
            rows.append(cells)
        return rows


def _blank_unless(known: bool, cells: Row) -> Row:
    """A zero would say that there is none."""
    return cells if known else dict.fromkeys(cells)


def _why_left_out(result: HistologyResult, include_flagged: bool) -> str | None:
    if not result.kept_sections:
        return "Every section is rejected"
    if result.record.state is State.NEEDS_REVIEW and not include_flagged:
        return "Flagged for review, and not accepted"
    if not result.assessed_sections:
        return "No section was assessed for cancer"
    return None if "cancer" in result.record.mri_labels else "No mask of MRI lesions was given, not even an empty one"
