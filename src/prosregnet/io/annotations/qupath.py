"""QuPath's GeoJSON: a FeatureCollection, or the older bare list of features."""

import math
from collections.abc import Iterator
from typing import Any

import shapely

from prosregnet.geometry.outlines import union_of
from prosregnet.io.annotations.shapes import (
    LOOP_GAP,
    UNCLASSIFIED,
    ClassShapes,
    Mark,
    Outline,
    enclosed_by,
    mark_along,
    outline_or_mark,
    refuse_too_many,
)


def parse_qupath(document: Any) -> ClassShapes:
    features = document if isinstance(document, list) else document.get("features", [document.get("root", document)])
    drawn = [
        (_class_name(feature.get("properties") or {}), is_closed, rings)
        for feature in _with_children(features)
        for is_closed, rings in _figures_of(feature.get("geometry") if feature["type"] == "Feature" else feature)
        if rings
    ]
    refuse_too_many(sum(len(ring) for *_, rings in drawn for ring in rings))
    return [(name, _with_holes(rings) if is_closed else mark_along(rings[0])) for name, is_closed, rings in drawn]


def _with_children(features: Any) -> Iterator[Any]:
    for feature in features:
        yield feature
        properties = feature.get("properties") or {}
        yield from _with_children(properties.get("childObjects") or properties.get("children") or [])


def _figures_of(geometry: Any) -> Iterator[tuple[bool, Any]]:
    """Whether each figure is closed, and its lines of vertices."""
    match geometry and geometry["type"]:
        case "Polygon":
            yield True, geometry["coordinates"]
        case "LineString":
            yield _is_loop(geometry["coordinates"]), [geometry["coordinates"]]
        case "Point":
            yield False, [[geometry["coordinates"]]]
        case "MultiPolygon" | "MultiLineString" | "MultiPoint" as kind:
            for member in geometry["coordinates"]:
                yield from _figures_of({"type": kind.removeprefix("Multi"), "coordinates": member})
        case "GeometryCollection":
            for member in geometry["geometries"]:
                yield from _figures_of(member)
        case None:
            pass
        case unknown:  # Passing over it could lose a tumour.
            raise ValueError(f"{unknown!r} is not a GeoJSON type")


def _is_loop(vertices: Any) -> bool:
    return len(vertices) > 3 and math.dist(vertices[0], vertices[-1]) <= LOOP_GAP * shapely.LineString(vertices).length


def _with_holes(rings: Any) -> Outline | Mark:
    if len(rings) == 1:
        return outline_or_mark(rings[0])
    shell, *holes = (enclosed_by(ring) for ring in rings)
    return union_of([shell.difference(union_of(holes))])


def _class_name(properties: Any) -> str:
    return class_name_of(properties.get("classification")) or str(properties.get("name") or UNCLASSIFIED)


def class_name_of(classification: Any) -> str:
    """A derived class is "Tumor: G4". QuPath lists its `names`, and before 0.4 nested each `parentClass`."""
    if not isinstance(classification, dict):
        return ": ".join(classification) if isinstance(classification, list) else str(classification or "")
    name = ": ".join(classification.get("names") or []) or str(classification.get("name") or "")
    parent = class_name_of(classification.get("parentClass"))
    return f"{parent}: {name}" if parent and not name.startswith(f"{parent}:") else name
