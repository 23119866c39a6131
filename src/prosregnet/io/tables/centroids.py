"""QuPath's measurement tables, which give each object's centroid in micrometres or pixels."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.io.tables.typed_numbers import NumberError, plain_numbers

_SEPARATORS = "\t,;"
_MAX_ROWS_ABOVE_HEADER = 100
_BATCH = 20_000
# The micro sign has two code points, and is garbled by a spreadsheet that takes UTF-8 for Latin-1.
_CENTROID = re.compile(r"centroid[\s_]+([xy])[\s_(\[]+(px|pixels?|â?[uµμ\ufffd]m)[)\]]?", re.IGNORECASE)


@dataclass(frozen=True)
class CentroidTable:
    """Its rows are read a few at a time, since a slide has a million cells."""

    path: Path
    separator: str
    header: list[str]
    header_line: int
    columns: tuple[int, int]
    is_in_um: bool

    @classmethod
    def find(cls, path: Path) -> Self | None:
        """None unless the table has centroids and no `x` and `y` of its own."""
        for separator in _SEPARATORS if path.is_file() else "":
            with _rows(path, separator) as rows:
                for line, row in islice(rows, _MAX_ROWS_ABOVE_HEADER):
                    header = [cell.strip() for cell in row]
                    found = {
                        m[1].lower(): (n, m[2].lower().endswith("m"))
                        for n, cell in enumerate(header)
                        if (m := _CENTROID.fullmatch(cell))
                    }
                    if {"x", "y"} <= {cell.lower() for cell in header}:
                        return None
                    if len(found) == 2 and found["x"][1] == found["y"][1]:
                        return cls(path, separator, header, line, (found["x"][0], found["y"][0]), found["x"][1])
        return None

    def batches(self) -> Iterator[tuple[list[list[str]], Array]]:
        """Rows as long as the header, and their centroids, which count from the slide's corner."""
        with _rows(self.path, self.separator) as rows:
            below = ((line, row) for line, row in rows if line > self.header_line and row != self.header)
            while batch := list(islice(below, _BATCH)):
                for line, row in batch:
                    if len(row) != len(self.header):
                        if "".join(row[len(self.header) :]).strip():
                            raise InputError(
                                f"{self.path}, line {line}: there are more cells than headings. Export it again."
                            )
                        row[:] = (row + [""] * len(self.header))[: len(self.header)]
                cells = [row[column].strip() for _, row in batch for column in self.columns]
                try:
                    numbers = plain_numbers(cells, self.separator, may_be_thousands=False)
                except NumberError as error:
                    raise InputError(f"{self.path}, line {batch[error.place // 2][0]}: the centroid {error}") from error
                yield [row for _, row in batch], np.array(numbers, float).reshape(-1, 2)


@contextmanager
def _rows(path: Path, separator: str) -> Iterator[Iterator[tuple[int, list[str]]]]:
    try:
        with path.open("rb") as stream:
            head = stream.read(2**16)
        is_utf8 = "\ufffd" not in head.decode(errors="replace")[:-3]
        encoding = "utf-16" if head[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig" if is_utf8 else "cp1252"
        with path.open(encoding=encoding, newline="") as text:
            reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
            yield ((reader.line_num, row) for row in reader if any(map(str.strip, row)))
    except PermissionError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check its access rights.") from error
    except (csv.Error, UnicodeError) as error:
        raise InputError(
            f'{path} is not a well-formed table ({error}). Export it again, or save it as "CSV UTF-8".'
        ) from error
