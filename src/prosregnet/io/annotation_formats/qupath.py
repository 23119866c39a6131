"""QuPath's GeoJSON: a FeatureCollection, or the older bare list of features."""

import math
from collections.abc import Iterator
from typing import Any

import shapely

from prosregnet.io.annotation_formats.shapes import (
    UNCLASSIFIED,
    ClassShapes,
    Outline,
    enclosed_by,
    refuse_too_many,
    union_of,
)

_LOOP_GAP = 0.1


def parse_qupath(document: Any) -> ClassShapes:
    features = document if isinstance(document, list) else document.get("features", [document])
    drawn = [
        (_class_name(feature.get("properties") or {}), rings)
        for feature in features
        for rings in _polygons_of(feature["geometry"] if feature["type"] == "Feature" else feature)
        if rings
    ]
    refuse_too_many(sum(len(ring) for _, rings in drawn for ring in rings))
    return [(name, _with_holes(rings)) for name, rings in drawn]


def _polygons_of(geometry: Any) -> Iterator[Any]:
    match geometry and geometry["type"]:
        case "Polygon":
            yield geometry["coordinates"]
        case "MultiPolygon":
            yield from geometry["coordinates"]
        case "GeometryCollection":
            for member in geometry["geometries"]:
                yield from _polygons_of(member)
        case "LineString":
            if _is_loop(geometry["coordinates"]):
                yield [geometry["coordinates"]]
        case None | "Point" | "MultiPoint" | "MultiLineString":
            pass
        case unknown:  # Passing over it could lose a tumour.
            raise ValueError(f"{unknown!r} is not a GeoJSON type")


def _is_loop(vertices: Any) -> bool:
    """A line drawn round a tumour seldom ends exactly where it began."""
    return len(vertices) > 3 and math.dist(vertices[0], vertices[-1]) <= _LOOP_GAP * shapely.LineString(vertices).length


def _with_holes(rings: Any) -> Outline:
    shell, *holes = (enclosed_by(ring) for ring in rings)
    return union_of([shell.difference(union_of(holes))]) if holes else shell


def _class_name(properties: Any) -> str:
    classification = properties.get("classification") or {}
    if isinstance(classification, str):
        return classification
    derived = ": ".join(classification.get("names", []))
    return str(classification.get("name") or derived or properties.get("name") or UNCLASSIFIED)
