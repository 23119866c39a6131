"""The table of cancer foci."""

from pathlib import Path

from prosregnet.errors import InputError
from prosregnet.findings.detection import Finding, OverlapRule, compare_with_mri
from prosregnet.findings.lesions import Lesion
from prosregnet.io.tables.spreadsheets import write_table
from prosregnet.results.histology import HistologyResult

_COLUMNS = (
    *("case", "focus", "side", "side_confirmed", "position", "classes", "sections"),
    *("area_mm2", "total_area_mm2", "length_mm", "thickness_mm", "volume_mm3", "borders_unknown"),
    *("l", "p", "s", "on_mri", "mri_overlap_percent", "mean_t2"),
)


def export_foci(result: HistologyResult, path: Path) -> None:
    if not any("cancer" in section.section_outlines for section in result.kept_sections):
        # An empty table would say that there is no cancer.
        raise InputError(
            f"No section of {result.folder} that is kept has a cancer outline, so its foci are unknown. "
            'Add a "cancer" label, or give an annotation class that role, and register again.'
        )
    series = list(result.record.mri_series)
    if "adc" not in map(str.casefold, series):
        series.append("adc")
    header = [*_COLUMNS, *(column for name in series for column in (f"mean_{name.lower()}", f"{name.lower()}_units"))]
    write_table(path, header, [_row(each, series) for each in compare_with_mri(result) if not each.lesion.on_mri])


def _row(finding: Finding, series: list[str]) -> list[object]:
    focus = finding.lesion
    record = focus.result.record
    sizes = focus.area_mm2, focus.total_area_mm2, focus.length_mm, focus.thickness_mm, focus.volume_mm3
    return [
        *(record.id, focus.id, focus.side, _yes_or_no(focus.side_confirmed), focus.position),
        *(", ".join(focus.classes), ", ".join(focus.section_ids)),
        *map(_rounded, sizes),
        _yes_or_no(_borders_unknown(focus)),
        *map(_rounded, focus.centre_lps),
        *(finding.status(OverlapRule()), finding.overlap_percent, _rounded(focus.means["t2"])),
        *(cell for name in series for cell in (_rounded(focus.means.get(name)), record.mri_series.get(name))),
    ]


def _borders_unknown(focus: Lesion) -> bool:
    """Whether a slice beside the focus holds gland that no kept section speaks for, so that it may be larger."""
    result = focus.result
    with_gland = [index for index, layer in enumerate(result.stack.view(result.gland.array)) if layer.any()]
    known = {each.record.mri_slice for each in result.kept_sections if "cancer" in each.section_outlines}
    beside = {index + step for index in focus.regions for step in (-1, 1)}
    return bool(beside.intersection(with_gland) - known)


def _rounded(value: float | None) -> float | None:
    """By significant digits, since an ADC in mm²/s is about 0.001."""
    return None if value is None else float(f"{value:.5g}")


def _yes_or_no(truth: bool) -> str:
    return "yes" if truth else "no"
