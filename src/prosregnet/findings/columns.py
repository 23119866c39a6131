"""The cells that the table of foci and a study's table of lesions share."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from prosregnet.findings.tables import LesionRow
from prosregnet.io.tables.spreadsheets import write_table
from prosregnet.results.cohort_summary import doubts_of
from prosregnet.results.histology import HistologyResult


def lesion_cells(result: HistologyResult, row: LesionRow) -> dict[str, object]:
    sizes = ("area_mm2", "total_area_mm2", "length_mm", "thickness_mm", "volume_mm3")
    return {
        "side": row.side,
        "side_confirmed": row.on_mri or all(result.section(name).side_is_certain for name in row.sections),
        "position": row.position,
        "classes": row.classes,
        "sections": row.sections,
        **{key: getattr(row, key) for key in sizes},
        "borders_unknown": row.borders_unknown,
        **dict(zip("lps", row.centre_lps, strict=True)),
    }


def series_cells(result: HistologyResult, row: LesionRow) -> dict[str, object]:
    cells: dict[str, object] = {"mean_t2": row.means["t2"]}
    for name, units in result.record.mri_series.items():
        cells |= {f"mean_{name.lower()}": row.means[name], f"{name.lower()}_units": units}
    return cells if "mean_adc" in cells else cells | {"mean_adc": None, "adc_units": None}


def grade_cells(row: LesionRow) -> dict[str, object]:
    keys = ("gleason_score", "grade_group", "pattern_4_percent", "significant", "index_lesion", "beyond_gland_mm")
    return {key: getattr(row, key) for key in (*keys, "zone", "sectors", "matches")}


def state_cells(result: HistologyResult) -> dict[str, object]:
    return {"state": result.record.state, "review": " | ".join(doubts_of(result.record))}


def write_rows(path: Path, rows: Sequence[Mapping[str, object]], first_columns: Iterable[str] = ()) -> None:
    """The columns are the rows' keys. A row's cell is blank where it has none."""
    header = list(dict.fromkeys([*first_columns, *(key for row in rows for key in row)]))
    write_table(path, header, ([_cell(row.get(key)) for key in header] for row in rows))


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(value)
    # By significant digits, since an ADC in mm²/s is about 0.001.
    return float(f"{value:.5g}") if isinstance(value, float) else value
