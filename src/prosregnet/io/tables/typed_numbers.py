"""Numbers with a decimal point or a decimal comma, where "1,234" may be either of two."""

import math
import re
from collections.abc import Sequence

_OTHER_MARK = {".": ",", ",": "."}
_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}'’\s]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in _OTHER_MARK.items()
}
_CLEAN = re.compile(r"-?\d{1,20}(?:\.\d+)?", re.ASCII)
_TYPOGRAPHY = str.maketrans("\u2212\u00a0\u202f", "-  ")
_PLAIN = {mark: str.maketrans(mark, ".", f"{other}'’ ") for mark, other in _OTHER_MARK.items()}


class NumberError(ValueError):
    def __init__(self, place: int, problem: str) -> None:
        super().__init__(problem)
        self.place = place


def plain_numbers(cells: Sequence[str], separator: str, *, may_be_thousands: bool) -> list[str]:
    """Respell the numbers of one table so that `float` reads them.

    A cell that reads two ways follows the decimal mark that the others prove, or else the one that goes with the
    table's separator.
    """
    if separator != ";" and all(map(_CLEAN.fullmatch, cells)):  # As programs write them, and by the million.
        return list(cells)
    readings = [_readings(cell.translate(_TYPOGRAPHY).removeprefix("'")) for cell in cells]
    proven = {next(iter(reading)) for reading in readings if len(reading) == 1}
    numbers = []
    for place, (cell, reading) in enumerate(zip(cells, readings, strict=True)):
        if not reading:
            raise NumberError(place, f"is {repr(cell) if cell else 'empty'}. Give a number, or delete the row.")
        mark = next(iter(reading))
        if len(set(reading.values())) > 1:
            own = "," if "," in cell else "."
            if not may_be_thousands:
                mark = own
            elif len(proven) == 1:
                (mark,) = proven
            elif not proven and own == ("," if separator == ";" else "."):
                mark = own
            else:
                raise NumberError(
                    place,
                    f"is {cell!r}, which may mean {' or '.join(reading.values())}. "
                    "Save the table with commas between cells, decimal points and no thousands marks.",
                )
        numbers.append(reading[mark])
    return numbers


def _readings(cell: str) -> dict[str, str]:
    """The cell's plain spelling under each decimal mark that fits it."""
    spelled = {mark: cell.translate(_PLAIN[mark]) for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(cell)}
    return {mark: number for mark, number in spelled.items() if math.isfinite(float(number))}
