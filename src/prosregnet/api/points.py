"""Carrying a table of points through a result."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from prosregnet.api.results import load_result
from prosregnet.errors import InputError
from prosregnet.io.tables.points import LPS_COLUMNS, PIXEL_COLUMNS, PointTable, read_point_table
from prosregnet.results.folder import check_nothing_is_lost
from prosregnet.results.histology import HistologyResult

# For each kind of result and each target frame, the columns read and the columns written.
_COLUMNS: dict[str, dict[str, tuple[Sequence[str], Sequence[str]]]] = {
    "histology": {"mri": (PIXEL_COLUMNS, LPS_COLUMNS), "section": (LPS_COLUMNS, PIXEL_COLUMNS)},
    "trus": dict.fromkeys(("trus", "mr"), (LPS_COLUMNS, LPS_COLUMNS)),
    "restain": dict.fromkeys(("fixed", "moving"), (PIXEL_COLUMNS, PIXEL_COLUMNS)),
}


def map_point_table(result_folder: str | Path, table_path: str | Path, out: str | Path, *, to: str) -> int:
    """Write the table again with the columns of the frame `to` set, and return the number of points."""
    result, table_path, out, to = load_result(result_folder), Path(table_path), Path(out), to.lower()
    frames = _COLUMNS[result.record.kind]
    if to not in frames:
        raise InputError(f"{result.folder} cannot map points to {to!r}. Use --to {' or --to '.join(frames)}.")
    read, written = frames[to]
    table = read_point_table(table_path, ("section", *read) if isinstance(result, HistologyResult) else read)
    if out.exists() and out.samefile(table_path):
        raise InputError(f"{out} is the input table. Write to another file, so that its points are kept.")
    check_nothing_is_lost(result.folder, [out])
    points = table.points(read)
    mapped = np.empty((len(points), len(written)))
    if isinstance(result, HistologyResult):
        for section_id, rows in _rows_by_section(table, [section.id for section in result.record.sections]).items():
            transform = result.section(section_id).transform
            mapped[rows] = (transform.section_to_mri if to == "mri" else transform.mri_to_section)(points[rows])
    elif len(points):
        mapped = result.map_points(points, to=to)
    table.set_points(written, mapped)
    table.write(out)
    return len(points)


def _rows_by_section(table: PointTable, ids: Sequence[str]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    meant = {section_id: section_id for section_id in ids}
    for row, typed in enumerate(table.texts("section")):
        if typed not in meant:
            alike = [section_id for section_id in ids if _loosely(section_id) == _loosely(typed)]
            if len(alike) != 1:
                raise table.error_at(row, f"the result has no section {typed!r}. Use one of: {', '.join(ids)}.")
            meant[typed] = alike[0]
        rows[meant[typed]].append(row)
    return rows


def _loosely(section_id: str) -> str:
    """Without what spreadsheets change: letter case, leading zeros, and the apostrophe that marks text."""
    name = section_id.removeprefix("'").casefold()
    return name.lstrip("0") or "0" if name.isdecimal() else name
