"""ImageScope's and ASAP's XML."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import affinity

from prosregnet.geometry.outlines import union_of
from prosregnet.io.annotations.shapes import (
    UNCLASSIFIED,
    ClassShapes,
    Mark,
    Outline,
    enclosed_by,
    mark_along,
    outline_or_mark,
)
from prosregnet.io.annotations.strokes import Stroke, join_strokes

_PEN, _RECTANGLE, _ELLIPSE, _ARROW, _RULER = "0", "1", "2", "3", "4"
_SPLINE_STEPS = 8


def parse_imagescope(root: Element) -> ClassShapes:
    shapes: ClassShapes = []
    for number, layer in enumerate(root.iter("Annotation"), start=1):
        drawn: dict[str, list[Outline]] = defaultdict(list)
        negatives = []
        layer_name = layer.get("Name", "").strip() or _attribute_text(layer)
        for is_negative, text, shape in _imagescope_figures(layer):
            name = _imagescope_class(layer_name, text) or f"Layer {layer.get('Id', number)}"
            if is_negative:
                negatives.append(shape)
            elif shape.area:
                drawn[name].append(shape)
            else:
                shapes.append((name, shape))
        holes = shapely.STRtree(negatives)
        for name, outlines in drawn.items():
            for outline in outlines:
                # An island drawn inside a hole is not cut away by that hole.
                cuts = [negatives[i] for i in holes.query(outline) if not negatives[i].covers(outline)]
                shapes.append((name, union_of([outline.difference(union_of(cuts))]) if cuts else outline))
    return shapes


def _imagescope_figures(layer: Element) -> Iterator[tuple[bool, str, Outline | Mark]]:
    """Whether each is negative, its text and its shape. Lifting the pen starts a new region."""
    strokes: dict[bool, list[Stroke]] = defaultdict(list)
    for region in layer.iter("Region"):
        is_negative, text = region.get("NegativeROA") == "1", region.get("Text", "").strip() or _attribute_text(region)
        kind, points = region.get("Type", _PEN), _points_of(list(region.iter("Vertex")))
        if kind == _PEN and len(points):
            strokes[is_negative].append(Stroke(text, points))
        else:
            yield is_negative, text, _imagescope_shape(kind, points)
    for is_negative, drawn in strokes.items():
        yield from ((is_negative, *figure) for figure in join_strokes(drawn))


def _imagescope_class(layer_name: str, text: str) -> str:
    """A region's text is often its grade, so it stays apart from others in its layer."""
    if layer_name and text and text.casefold() != layer_name.casefold():
        return f"{layer_name}: {text}"
    return layer_name or text


def _attribute_text(element: Element) -> str:
    for attribute in element.findall("Attributes/Attribute"):
        name, value = attribute.get("Name", "").strip(), attribute.get("Value", "").strip()
        is_column = name == "Description" or name.isdigit()
        if text := value if is_column else "" if value else name:
            return text
    return ""


def _imagescope_shape(kind: str, points: NDArray[Any]) -> Outline | Mark:
    if kind in (_ARROW, _RULER):
        return mark_along(points)
    if kind in (_RECTANGLE, _ELLIPSE) and len(points) == 2:
        (left, top), (right, bottom) = points
        if kind == _RECTANGLE:
            return enclosed_by([(left, top), (right, top), (right, bottom), (left, bottom)])
        circle = shapely.Point(points.mean(axis=0)).buffer(0.5, quad_segs=32)
        return enclosed_by(affinity.scale(circle, right - left, bottom - top).exterior.coords)
    return outline_or_mark(points)


def parse_asap(root: Element, corner_on_glass: tuple[int, int]) -> ClassShapes:
    shapes: ClassShapes = []
    parents = {group.get("Name", ""): group.get("PartOfGroup", "") for group in root.iter("Group")}
    for annotation in root.iter("Annotation"):
        kind = annotation.get("Type", "Polygon").lower()
        vertices = sorted(annotation.iter("Coordinate"), key=lambda at: int(at.get("Order", 0)))
        points = _points_of(vertices) - corner_on_glass
        name = _asap_class(annotation.get("PartOfGroup", ""), parents)
        if kind in ("dot", "pointset"):
            shapes += [(name, mark_along([point])) for point in points]
        elif kind == "measurement":
            shapes.append((name, mark_along(points)))
        else:
            shapes.append((name, outline_or_mark(_spline(points) if kind == "spline" else points)))
    return shapes


def _asap_class(group: str, parents: dict[str, str]) -> str:
    """A group after those that hold it, as in "Tumor: G4"."""
    groups: list[str] = []
    while group not in ("", "None", *groups):
        groups.append(group)
        group = parents.get(group, "")
    return ": ".join(reversed(groups)) or UNCLASSIFIED


def _spline(points: NDArray[Any]) -> NDArray[Any]:
    """The closed Catmull-Rom curve that ASAP draws through the points."""
    before, after, beyond = (np.roll(points, -shift, axis=0)[:, None] for shift in (-1, 1, 2))
    start = points[:, None]
    t = np.linspace(0, 1, _SPLINE_STEPS, endpoint=False)[:, None]
    curve: NDArray[Any] = start + 0.5 * (
        (after - before) * t
        + (2 * before - 5 * start + 4 * after - beyond) * t**2
        + (3 * (start - after) + beyond - before) * t**3
    )
    return curve.reshape(-1, 2)


def _points_of(vertices: list[Element]) -> NDArray[Any]:
    """Both programs write a decimal comma where the computer's language has one."""
    numbers = [float(vertex.attrib[axis].replace(",", ".")) for vertex in vertices for axis in "XY"]
    return np.reshape(numbers, (-1, 2))
