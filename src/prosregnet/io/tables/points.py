"""Tables of points, as people type them and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.io.tables.markups import MARKUP_COLUMNS, is_markups, markup_rows, write_markups
from prosregnet.io.tables.spreadsheets import write_table
from prosregnet.io.tables.typed_numbers import NumberError, plain_numbers

MAX_TABLE_BYTES = 200_000_000
PIXEL_COLUMNS = ("x", "y")
LPS_COLUMNS = ("l", "p", "s")
_SEPARATORS = ",;\t|"
_MAX_ROWS_ABOVE_HEADER = 100
# A heading may carry its own unit, as in "X (px)" or "l_mm". With any other unit it is another column.
_HEADING_WITH_UNIT = re.compile(r"([xy])[\s_(\[]+(?:px|pixels?)[)\]]?|((?:mr_|trus_)?[lps])[\s_(\[]+mm[)\]]?")


@dataclass(frozen=True)
class PointTable:
    """The cells of a table as text, with the line of the file that each row ends on."""

    path: Path
    separator: str
    header: list[str]
    rows: list[list[str]]
    lines: list[int]

    def texts(self, name: str) -> list[str]:
        column = self._find(name)
        assert column is not None, "Only the columns named to read_point_table are sure to exist."
        return [row[column].strip() for row in self.rows]

    def points(self, names: Sequence[str]) -> Array:
        """Coordinates shaped (rows, columns). Their cells are respelled with decimal points."""
        cells = [cell for name in names for cell in self.texts(name)]
        try:
            # No place in a patient is a thousand millimetres off, so there a lone mark is a decimal one.
            is_in_patient = all(name.rpartition("_")[2] in LPS_COLUMNS for name in names)
            spelled = plain_numbers(cells, self.separator, may_be_thousands=not is_in_patient)
        except NumberError as error:
            column, row = divmod(error.place, len(self.rows))
            raise self.error_at(row, f"`{names[column]}` {error}") from error
        for place, name in enumerate(names):
            self.set_texts(name, spelled[place * len(self.rows) : (place + 1) * len(self.rows)])
        return np.array(spelled, float).reshape(len(names), -1).T

    def set_points(self, names: Sequence[str], points: Array) -> None:
        """Fill these columns, adding those that the table lacks."""
        for name, values in zip(names, points.T, strict=True):
            self.set_texts(name, [f"{value:.6f}" for value in values.tolist()])

    def write(self, path: Path) -> None:
        """As CSV, or as a Slicer point list if the name asks for one."""
        if not is_markups(path):
            write_table(path, self.header, self.rows)
        elif all(map(self.has, LPS_COLUMNS)):
            labels = self.texts("label") if self.has("label") else [str(n + 1) for n in range(len(self.rows))]
            write_markups(path, labels, self.points(LPS_COLUMNS))
        else:
            raise InputError(f"{path} would be a Slicer point list, which holds no pixels. Name a .csv file.")

    def has(self, name: str) -> bool:
        return self._find(name) is not None

    def error_at(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, {'point' if is_markups(self.path) else 'line'} {self.lines[row]}: {problem}")

    def _find(self, name: str) -> int | None:
        columns = [column for column, heading in enumerate(self.header) if _column_name(heading) == name]
        if len(columns) > 1:
            raise InputError(f"{self.path} has {len(columns)} columns named `{name}`. Rename all but one.")
        if not columns:
            return None
        self.header[columns[0]] = name
        return columns[0]

    def set_texts(self, name: str, cells: Sequence[str]) -> None:
        column = self._find(name)
        if column is None:
            column = len(self.header)
            self.header.append(name)
        for row, cell in zip(self.rows, cells, strict=True):
            row[column : column + 1] = [cell]


def read_point_table(path: Path, required: Sequence[str]) -> PointTable:
    """Read the rows below the first line that names all the `required` columns, in any letter case.

    A Slicer point list reads as a table of `label`, `l`, `p`, `s` and `description`.
    """
    text = _read_text(path)
    if is_markups(path):
        if missing := [name for name in required if name not in MARKUP_COLUMNS]:
            raise InputError(
                f"{path} is a Slicer point list, which holds places in the patient but no {', '.join(missing)}. "
                f"Give a table with the columns {', '.join(required)}."
            )
        rows = markup_rows(path, text)
        return PointTable(path, ",", list(MARKUP_COLUMNS), rows, list(range(1, len(rows) + 1)))
    try:
        separator, header_line, header = _find_header(path, text, required)
        below = [(line, row) for line, row in _filled_rows(text, separator) if line > header_line and row != header]
    except csv.Error as error:
        raise InputError(f"{path} is not a well-formed table: {error}. Look for a stray quotation mark.") from error
    for line, row in below:
        if any(cell.strip() for cell in row[len(header) :]):
            raise InputError(
                f"{path}, line {line}: {len(row)} cells lie under {len(header)} headings. Give each column a heading; "
                "with decimal commas, separate the cells by semicolons."
            )
        row += [""] * (len(header) - len(row))
    used = [n for n, heading in enumerate(header) if heading.strip() or any(row[n].strip() for _, row in below)]
    rows = [[row[n] for n in used] for _, row in below]
    return PointTable(path, separator, [header[n].strip() for n in used], rows, [line for line, _ in below])


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_TABLE_BYTES // 10**6} MB. Split it.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text. Save it from the spreadsheet as "CSV UTF-8".') from error


def _filled_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    last_line = 0
    for row in reader:
        # A quotation mark that is never closed swallows every row after it.
        if reader.line_num > last_line + 1 and row[-1].endswith("\n") and text.count('"') % 2:
            raise csv.Error(f"the quotation in line {last_line + 1} never ends")
        last_line = reader.line_num
        if any(cell.strip() for cell in row):
            yield last_line, row


def _find_header(path: Path, text: str, required: Sequence[str]) -> tuple[str, int, list[str]]:
    candidates = [
        (separator, line, row)
        for separator in _SEPARATORS
        for line, row in islice(
            _filled_rows(text[:100_000].rpartition("\n")[0] or text, separator), _MAX_ROWS_ABOVE_HEADER
        )
    ]
    if not candidates:
        raise InputError(f"{path} is empty. It needs a header with the columns {', '.join(required)}.")
    separator, line, row = max(candidates, key=lambda found: len(set(required) & set(map(_column_name, found[2]))))
    names = set(map(_column_name, row))
    if missing := [name for name in required if name not in names]:
        hint = " For RAS points, l is -r and p is -a." if {"r", "a"} <= names else ""
        raise InputError(
            f"{path} has no column {', '.join(missing)}. It needs {', '.join(required)}, "
            f"and line {line} has: {', '.join(row)[:200]}.{hint}"
        )
    return separator, line, row


def _column_name(heading: str) -> str:
    name = re.sub(r"^(mr|trus)[\s-]+", r"\1_", heading.strip().lstrip("#").strip().casefold())
    match = _HEADING_WITH_UNIT.fullmatch(name)
    return match[1] or match[2] if match else name
