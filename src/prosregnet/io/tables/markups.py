"""Slicer's point lists: `.mrk.json`, and the older `.fcsv`."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.io.files import staged_file

MARKUP_COLUMNS = ("label", "l", "p", "s", "description")
_SCHEMA = (
    "https://raw.githubusercontent.com/Slicer/Slicer/main/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.0.json#"
)
_FCSV_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_SIGNS = {"LPS": 1, "1": 1, "RAS": -1, "0": -1}
_NOT_PLACED = ("undefined", "preview", "missing", "0", "1", "3")
_MM_PER_UNIT = {"mm": 1.0, "um": 0.001}


def is_markups(path: Path) -> bool:
    return path.suffix.lower() in (".json", ".fcsv")


def markup_rows(path: Path, text: str) -> list[list[str]]:
    """Each point that has been placed, as the cells of `MARKUP_COLUMNS`."""
    if not text.strip():
        raise InputError(f"{path} is empty. Save it again from Slicer.")
    try:
        return list(_fcsv_rows(text) if path.suffix.lower() == ".fcsv" else _json_rows(text))
    except InputError as error:
        raise InputError(f"{path} {error}") from error
    except (ValueError, LookupError, TypeError, AttributeError, csv.Error) as error:
        raise InputError(f"{path} is damaged, or is not a Slicer point list. Save it again from Slicer.") from error


def write_markups(path: Path, labels: Sequence[str], points_lps: Array) -> None:
    points = list(zip(labels, points_lps.tolist(), strict=True))
    with staged_file(path) as staging, staging.open("w", encoding="utf-8", newline="") as stream:
        if path.suffix.lower() == ".fcsv":
            stream.write(
                f"# Markups fiducial file version = 5.0\n# CoordinateSystem = LPS\n# columns = {_FCSV_COLUMNS}\n"
            )
            rows = ([n, *point, 0, 0, 0, 1, 1, 1, 0, label, "", ""] for n, (label, point) in enumerate(points))
            csv.writer(stream, lineterminator="\n").writerows(rows)
        else:
            placed = [{"label": label, "position": point} for label, point in points]
            markups = [{"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": placed}]
            json.dump({"@schema": _SCHEMA, "markups": markups}, stream, indent=1)


def _json_rows(text: str) -> Iterator[list[str]]:
    for markup in json.loads(text)["markups"]:
        units = markup.get("coordinateUnits", "mm")
        units = units if isinstance(units, str) else units[0]
        if units not in _MM_PER_UNIT:
            raise InputError(f"counts in {units}. Save it in millimetres.")
        for point in markup.get("controlPoints", []):
            if str(point.get("positionStatus")).strip().lower() not in _NOT_PLACED:
                place = _in_lps(point["position"], markup.get("coordinateSystem", "LPS"), _MM_PER_UNIT[units])
                yield [str(point.get("label", "")), *place, str(point.get("description", ""))]


def _fcsv_rows(text: str) -> Iterator[list[str]]:
    stated = {key.lower(): value.strip() for key, value in re.findall(r"(?m)^#\s*(\w+)\s*=(.*)$", text)}
    columns = [name.strip() for name in stated.get("columns", _FCSV_COLUMNS).split(",")]
    for cells in csv.reader(line for line in text.splitlines() if line.strip(", ") and not line.startswith("#")):
        point = dict(zip(columns, cells, strict=False))
        # Slicer 5 adds each point's status after the 14 columns that it names.
        if len(columns) != 14 or "".join(cells[14:15]) not in _NOT_PLACED:
            place = _in_lps([point[axis] for axis in "xyz"], stated.get("coordinatesystem", "").strip(","), 1.0)
            yield [point.get("label", ""), *place, point.get("desc", "")]


def _in_lps(position: Any, system: str, mm_per_unit: float) -> list[str]:
    if system.upper() not in _SIGNS:
        raise InputError("does not say whether it is in LPS or RAS, so left and right are unknown. Save it again.")
    signs = (_SIGNS[system.upper()],) * 2 + (1,)
    return [f"{sign * mm_per_unit * float(each) + 0.0:.6f}" for sign, each in zip(signs, position, strict=True)]
