"""A QuPath table of centroids, carried from one slide to the other."""

import csv
import re
from collections import Counter
from pathlib import Path, PureWindowsPath

import numpy as np

from prosregnet.errors import InputError
from prosregnet.io.files import staged_file
from prosregnet.io.tables.centroids import CentroidTable
from prosregnet.io.tables.spreadsheets import as_cell
from prosregnet.results.restain import RestainResult

OFF_SLIDE = "off the slide"
_MAY_RUN = re.compile(r"[=@+\t\r]|(?:^|[\0;\n])[\s\"]*-(?![\d.]+(?:[eE]-?\d+)?(?:\0|$))")
"""Spares the rows of plain numbers and words a test of each cell."""


def map_centroids(result: RestainResult, table: CentroidTable, out: Path, to: str) -> tuple[int, dict[str, int]]:
    """Adds `x`, `y` in pixels of the slide `to`, and `unmapped`. Gives the rows mapped, and the others by cause."""
    source = "moving" if to == "fixed" else "fixed"
    facts = result.record.moving if to == "fixed" else result.record.fixed
    if table.is_in_um and not facts.pixel_size_um:
        raise InputError(
            f"{table.path} gives centroids in µm, but the {source} slide states no pixel size. "
            "Divide them by the pixel size that was set in QuPath, and head them Centroid X px and Centroid Y px."
        )
    image_column = next((n for n, heading in enumerate(table.header) if heading.casefold() == "image"), None)
    images: set[str] = set()
    counts: Counter[str] = Counter()
    with staged_file(out) as staging, staging.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(map(as_cell, [*table.header, "x", "y", "unmapped"]))
        for rows, centroids in table.batches():
            if image_column is not None:
                images |= {row[image_column].strip() for row in rows} - {""}
                _check_images(images, result, table.path, source, to)
            points = centroids / (facts.pixel_size_um if table.is_in_um and facts.pixel_size_um else 1) - 0.5
            is_off = np.asarray(((points < -1) | (points > np.array(facts.size))).any(axis=1)).tolist()
            for row, (x, y), off in zip(rows, result.map_points(points, to=to).tolist(), is_off, strict=True):
                cells = list(map(as_cell, row)) if _MAY_RUN.search("\0".join(row)) else row
                writer.writerow([*cells, "", "", OFF_SLIDE] if off else [*cells, f"{x:.3f}", f"{y:.3f}", ""])
            counts.update({"": len(rows) - sum(is_off), OFF_SLIDE: sum(is_off)})
    return counts.pop("", 0), dict(+counts)


def _check_images(images: set[str], result: RestainResult, path: Path, source: str, to: str) -> None:
    """A project's table may hold every slide of a study."""
    names = {role: PureWindowsPath(result.record.inputs[role].path).name.casefold() for role in (source, to)}
    if len(images) > 1:
        raise InputError(
            f"{path} holds objects of several images, such as {' and '.join(sorted(images)[:2])}. "
            f"Export only those of the {source} slide."
        )
    for image in images:
        if image.casefold().startswith(names[to]) and not image.casefold().startswith(names[source]):
            raise InputError(f"{path} was measured on {image}, which is the {to} slide. Use --to {source}.")
