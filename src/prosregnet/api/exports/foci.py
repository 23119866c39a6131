"""The table of cancer foci."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from prosregnet.errors import InputError
from prosregnet.findings import columns
from prosregnet.findings.detection import compare_with_mri
from prosregnet.findings.tables import LesionRow
from prosregnet.results.histology import HistologyResult

_COLUMNS = (
    *("case", "focus", "side", "side_confirmed", "position", "classes", "sections"),
    *("area_mm2", "total_area_mm2", "length_mm", "thickness_mm", "volume_mm3", "borders_unknown"),
    *("l", "p", "s", "on_mri", "mri_overlap_percent", "mean_t2", "mean_adc", "adc_units", "state", "review"),
)


def foci_rows(result: HistologyResult) -> list[dict[str, object]]:
    if not result.assessed_sections:
        # An empty table would say that there is no cancer.
        raise InputError(
            f"No section of {result.folder} that is kept was assessed for cancer, so its foci are unknown. "
            'Add a "cancer" label, or give an annotation class that role, and register again.'
        )
    return [
        {"case": result.record.id, "focus": row.id, "on_mri": row.status, "mri_overlap_percent": row.overlap_percent}
        | columns.lesion_cells(result, row)
        | columns.series_cells(result, row)
        | columns.state_cells(result)
        | columns.grade_cells(row)
        for row in (LesionRow.of(each) for each in compare_with_mri(result) if not each.lesion.on_mri)
    ]


def write_foci(rows: Sequence[Mapping[str, object]], path: Path) -> None:
    columns.write_rows(path, rows, _COLUMNS)
