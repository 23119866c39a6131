"""Writing tables that a spreadsheet opens without running anything in them."""

import csv
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from prosregnet.io.files import staged_file

_HARMLESS = re.compile(r"-[0-9.]+|[\w.]*")
_FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")
_SIGNED_NUMBER = re.compile(r"\s*[+-][\d.,]*(?:[eE][+-]?\d+)?%?\s*")
# Where lists are split at semicolons, a spreadsheet starts a new cell there, even inside our quotes.
_INNER_FORMULA = re.compile(r"(?<=[;\t\n])(?=[ \"]*(?:[=@]|[+-][^\d\s.]|[+-][\d.,]+[*+\-/&|^(]))")


def as_cell(value: object) -> str:
    """A value as a cell's text. An apostrophe keeps text from being taken for a formula; unknown values are blank."""
    if isinstance(value, str) and _HARMLESS.fullmatch(value):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        return f"{value:.10g}"
    text = _INNER_FORMULA.sub("'", str(value))
    return f"'{text}" if _FORMULA_START.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write UTF-8 CSV with commas and decimal points."""
    with staged_file(path) as staging, staging.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(map(as_cell, header))
        writer.writerows(map(as_cell, row) for row in rows)
