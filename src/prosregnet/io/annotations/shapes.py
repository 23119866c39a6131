"""Geometry that the annotation parsers share."""

from typing import Any, TypeAlias

import numpy as np
import shapely
from shapely import Polygon

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.geometry.outlines import union_of

Outline: TypeAlias = shapely.Geometry
"""A polygon or a multipolygon."""
Mark: TypeAlias = shapely.Geometry
"""A dot, or a line that encloses nothing."""
ClassShapes = list[tuple[str, Outline | Mark]]

MAX_VERTICES = 2_000_000
LOOP_GAP = 0.1
"""A line drawn round a tumour seldom ends where it began, but within this share of its length."""
UNCLASSIFIED = "Unclassified"


def refuse_too_many(vertex_count: int) -> None:
    if vertex_count > MAX_VERTICES:
        raise InputError(
            f"it has {vertex_count:,} vertices, over the limit of {MAX_VERTICES:,}. "
            "Export the annotations without cell detections, or simplify them."
        )


def enclosed_by(vertices: Any) -> Outline:
    """All that a line goes round. A hand-drawn line often crosses itself, and its loops count."""
    if len(vertices) < 3:
        return Polygon()
    polygon = Polygon(_usable(vertices))
    return polygon if polygon.is_valid else _mended(polygon)


def mark_along(vertices: Any) -> Mark:
    if not len(vertices):
        return shapely.Point()
    points = _usable(vertices)
    return shapely.LineString(points) if np.ptp(points, axis=0).any() else shapely.Point(points[0])


def outline_or_mark(vertices: Any) -> Outline | Mark:
    outline = enclosed_by(vertices)
    return mark_along(vertices) if outline.is_empty else outline


def _usable(vertices: Any) -> Array:
    points = np.asarray(vertices, dtype=float)[:, :2]
    if not (np.abs(points) < 1e9).all():
        raise ValueError("a coordinate is not a usable number")
    return points


def _mended(polygon: Polygon) -> Outline:
    # Keeps what is circled twice, which the even-odd rule would turn into a hole.
    return union_of([shapely.make_valid(polygon), polygon.buffer(0), polygon.reverse().buffer(0)])
