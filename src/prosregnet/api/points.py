"""Carrying a table of points through a result."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import shapely

from prosregnet.api.results import load_result
from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.io.tables.centroids import CentroidTable
from prosregnet.io.tables.markups import is_markups
from prosregnet.io.tables.points import LPS_COLUMNS, PIXEL_COLUMNS, PointTable, read_point_table
from prosregnet.io.typed_entries import meant_id
from prosregnet.restain.carrying.centroids import OFF_SLIDE, map_centroids
from prosregnet.results.folder import check_nothing_is_lost
from prosregnet.results.histology import HistologyResult, SectionResult
from prosregnet.results.restain import PanelResult, RestainResult
from prosregnet.results.trus import TrusResult

# For each kind of result and each target frame, the columns read and the columns written.
_COLUMNS: dict[str, dict[str, tuple[Sequence[str], Sequence[str]]]] = {
    "histology": {"mri": (PIXEL_COLUMNS, LPS_COLUMNS), "section": (LPS_COLUMNS, PIXEL_COLUMNS)},
    "trus": dict.fromkeys(("trus", "mr"), (LPS_COLUMNS, LPS_COLUMNS)),
    "restain": dict.fromkeys(("fixed", "moving"), (PIXEL_COLUMNS, PIXEL_COLUMNS)),
}
_BESIDE_PICTURE = 0.1
"""As a share of its longer side. A picture may be cropped tightly, and a point be just beyond it."""
_BESIDE_GLAND_MM = 250.0


@dataclass(frozen=True)
class MappedPoints:
    count: int
    left_empty: dict[str, int]
    """How many rows were not mapped, by the cause that their `unmapped` column gives."""
    review: list[str]


def map_points(result: str | Path, table: str | Path, out: str | Path, *, to: str) -> MappedPoints:
    """Write a table of points again, with the columns of the frame `to` set.

    A point about which the result says nothing, such as one off the slide, gets empty cells and a cause.
    Between slides, the table may also be one of QuPath's, with centroids in µm or pixels.

    >>> _ = Path("points.csv").write_text("section,x,y\\ns01,210,240\\n")
    >>> prosregnet.map_points("result", "points.csv", "on-mri.csv", to="mri").count
    1
    """
    loaded, out, to = load_result(result), Path(out), to.lower()
    if isinstance(loaded, PanelResult):
        folders = ", ".join(str(each.folder) for each in loaded.slides.values())
        raise InputError(f"{loaded.folder} holds several slides. Give the folder of one: {folders}.")
    frames = _COLUMNS[loaded.record.kind]
    if to not in frames:
        raise InputError(f"{loaded.folder} cannot map points to {to!r}. Use --to {' or --to '.join(frames)}.")
    if out.exists() and Path(table).exists() and out.samefile(table):
        raise InputError(f"{out} is the input table. Write to another file, so that its points are kept.")
    check_nothing_is_lost(loaded.folder, [out])
    if isinstance(loaded, RestainResult) and (centroids := CentroidTable.find(Path(table))):
        return MappedPoints(*map_centroids(loaded, centroids, out, to), loaded.record.review)
    read, written = frames[to]
    names_sections = isinstance(loaded, HistologyResult) and not is_markups(Path(table))
    rows = read_point_table(Path(table), ("section", *read) if names_sections else read)
    points = rows.points(read)
    mapped, causes = np.empty((len(points), len(written))), np.full(len(points), "", object)
    if isinstance(loaded, HistologyResult):
        if not names_sections:
            rows.set_texts("section", _nearest_sections(loaded, points))
        for name, chosen in _rows_by_section(rows, [section.id for section in loaded.sections]).items():
            mapped[chosen], causes[chosen] = _through_section(loaded.section(name), points[chosen], to)
    elif isinstance(loaded, TrusResult) and len(points):
        mapped = loaded.map_points(points, to=to)
        on_mr = mapped if to == "mr" else points
        causes[np.linalg.norm(on_mr - loaded.record.gland_centre_lps, axis=1) > _BESIDE_GLAND_MM] = "far from the gland"
        rows.set_texts("margin_mm", ["" if np.isnan(each) else f"{each:.1f}" for each in loaded.margins_mm(on_mr)])
    elif isinstance(loaded, RestainResult) and len(points):
        mapped = loaded.map_points(points, to=to)
        causes[_off_picture(points, (loaded.record.moving if to == "fixed" else loaded.record.fixed).size)] = OFF_SLIDE
    rows.set_points(written, mapped)
    if causes.any() or rows.has("unmapped"):
        for name in written:
            rows.set_texts(name, ["" if cause else cell for cell, cause in zip(rows.texts(name), causes, strict=True)])
        rows.set_texts("unmapped", causes.tolist())
    rows.write(out)
    left_empty = Counter(filter(None, causes))
    return MappedPoints(len(points) - left_empty.total(), dict(left_empty), loaded.record.review)


def _nearest_sections(result: HistologyResult, lps: Array) -> list[str]:
    """By the distance to their tissue, which also tells the fragments of one level apart."""
    distances_mm = [
        np.hypot(
            each.plane.depth_mm(lps),
            shapely.distance(each.outlines["sampled"], shapely.points(each.plane.from_lps(lps))),
        )
        + np.where(each.level.holds(lps), 0, _BESIDE_GLAND_MM)
        for each in result.sections
    ]
    return [result.sections[number].id for number in np.argmin(distances_mm, axis=0)]


def _through_section(section: SectionResult, points: Array, to: str) -> tuple[Array, Array]:
    mapped = (section.transform.section_to_mri if to == "mri" else section.transform.mri_to_section)(points)
    causes = np.full(len(points), "", object)
    causes[_off_picture(points if to == "mri" else mapped, section.record.size)] = OFF_SLIDE
    causes[~section.level.holds(mapped if to == "mri" else points)] = "off the section's level"
    if section.rejected:
        causes[:] = "on a rejected section"
    return mapped, causes


def _off_picture(points_xy: Array, size: tuple[int, int]) -> Array:
    margin = _BESIDE_PICTURE * max(size)
    return np.asarray(((points_xy < -margin) | (points_xy > np.add(size, margin))).any(axis=1))


def _rows_by_section(table: PointTable, ids: Sequence[str]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    meant = cache(lambda typed: meant_id(typed, ids))
    for row, typed in enumerate(table.texts("section")):
        if (name := meant(typed)) is None:
            raise table.error_at(row, f"the result has no section {typed!r}. Use one of: {', '.join(ids)}.")
        rows[name].append(row)
    return rows
