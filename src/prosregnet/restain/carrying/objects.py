"""QuPath's objects carried to the other slide. Only their coordinates change."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.geometry import mapping, shape

from prosregnet.geometry.affine import Array
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.io.annotations.objects import Feature, naming_damage, objects_in, with_children, write_objects
from prosregnet.io.annotations.qupath import class_name_of
from prosregnet.io.annotations.shapes import UNCLASSIFIED
from prosregnet.restain.carrying.outlines import OutlineCheck
from prosregnet.restain.registration import Alignment
from prosregnet.results.reasons import Reason

_BATCH = 400
_CHECKED_ALONE = 1000
"""Annotations. Any more are checked together, as detections are."""
_CELL_LEEWAY = 10
"""A cell of up to this many straight lengths is moved as a whole. Bending it would take 30 times as long."""
_DECIMALS = 3
_DEPTHS = {"Point": 0, "MultiPoint": 1, "LineString": 1, "MultiLineString": 2, "Polygon": 2, "MultiPolygon": 3}

Geometry = dict[str, Any]


@dataclass(frozen=True)
class Carried:
    count: int
    """Children included."""
    span: shapely.Geometry
    """The box around the objects as they were drawn."""
    reasons: list[Reason]


def carry_objects(path: Path, out: Path, alignment: Alignment, drawn_on: str, on_batch: Callable[[], None]) -> Carried:
    carrier = _Carrier(alignment, drawn_on)

    def batches() -> Iterator[list[Feature]]:
        objects = objects_in(path)
        while batch := list(islice(objects, _BATCH)):
            carrier.carry(list(with_children(batch)))
            on_batch()
            yield batch

    with naming_damage(path), _without_collecting():
        write_objects(out, batches())
    return Carried(carrier.count, shapely.MultiPoint(carrier.corners).envelope, carrier.check.reasons)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """JSON has no cycles, and searching its millions of lists for them would double the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Carrier:
    def __init__(self, alignment: Alignment, drawn_on: str) -> None:
        self._transform, self._drawn_on = alignment.transform, drawn_on
        self.check, self.count, self._checked_alone = OutlineCheck(alignment, drawn_on), 0, 0
        self.corners: list[Array] = []

    def carry(self, features: list[Feature]) -> None:
        geometries: list[Geometry] = []
        cells: list[int] = []
        leeways: list[int] = []
        for feature in features:
            feature.pop("bbox", None)
            properties, geometry = feature.get("properties") or {}, feature.get("geometry") or {}
            own = list(_simple_parts(geometry))
            kind = properties.get("objectType") or properties.get("object_type") or str(feature.get("id"))
            is_cell = any(word in kind.lower() for word in ("detection", "cell", "tile"))
            if is_cell or self._checked_alone >= _CHECKED_ALONE:
                cells += range(len(geometries), len(geometries) + len(own[:1]))
            elif own:
                self._checked_alone += 1
                name = class_name_of(properties.get("classification")) or UNCLASSIFIED
                self.check.add_outline(name, shapely.make_valid(_shape_of(geometry), method="structure"))
            geometries += own
            geometries += _simple_parts(feature.get("nucleusGeometry") or properties.get("nucleusGeometry"))
            leeways += [_CELL_LEEWAY if is_cell else 1] * (len(geometries) - len(leeways))
        self.count += len(features)
        if geometries:
            self.check.add_cells(self._move(geometries, np.array(leeways))[cells])

    def _move(self, geometries: list[Geometry], leeways: Array) -> Array:
        """In place. Gives where the middle of each was."""
        lines = [_lines_of(geometry) for geometry in geometries]
        counts = np.array([sum(map(len, each)) for each in lines])
        vertices = list(chain.from_iterable(chain.from_iterable(lines)))
        numbers = np.fromiter(chain.from_iterable(vertices), float)
        is_flat = len(numbers) == 2 * len(vertices)
        points = (numbers.reshape(-1, 2) if is_flat else np.array([each[:2] for each in vertices], float)) - 0.5
        if not (np.abs(points) < 1e9).all():
            raise ValueError("a coordinate is not a usable number")
        starts = np.cumsum(counts) - counts
        low, high = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
        self.corners += [low.min(axis=0), high.max(axis=0)]
        middles: Array = (low + high) / 2
        is_small = (high - low).max(axis=1) <= leeways * self._transform.straight_length(self._drawn_on)
        moved = _about_middles(self._transform, self._drawn_on, points, middles, counts)
        coordinates = iter((moved + 0.5).round(_DECIMALS).tolist())
        for geometry, its_lines, count, small in zip(
            geometries, lines, counts.tolist(), is_small.tolist(), strict=True
        ):
            if small:
                for line in its_lines:
                    line[:] = islice(coordinates, len(line))
                if geometry["type"] == "Point":
                    geometry["coordinates"] = its_lines[0][0]
            else:
                next(islice(coordinates, count, count), None)
                carried = self._transform.carry(_shape_of(geometry), self._drawn_on)
                carried = shapely.transform(carried, lambda xy: (xy + 0.5).round(_DECIMALS))
                del geometry["coordinates"]
                geometry |= mapping(carried)
        return middles


def _about_middles(transform: SlideTransform, drawn_on: str, points: Array, middles: Array, counts: Array) -> Array:
    """Each shape through the affine that holds at its middle: it stays whole, and a field is inverted only thrice."""
    owners = transform.piece_at(middles, drawn_on) if transform.pieces else np.zeros(len(middles), int)
    probes = middles[:, None] + np.eye(3, 2, -1)
    for index in np.unique(owners):
        own = transform.pieces[index].transform if transform.pieces else transform
        probes[owners == index] = own.leaving(drawn_on)(probes[owners == index])
    origin, right, below = np.repeat(probes, counts, axis=0).transpose(1, 0, 2)
    offsets = points - np.repeat(middles, counts, axis=0)
    return np.asarray(origin + offsets[:, :1] * (right - origin) + offsets[:, 1:] * (below - origin))


def _simple_parts(geometry: Geometry | None) -> Iterator[Geometry]:
    """Those that have coordinates, rid of the keys that would no longer be true."""
    if geometry:
        geometry.pop("bbox", None)
        geometry.pop("isEllipse", None)  # QuPath would draw an upright ellipse in the turned one's box.
        if geometry["type"] == "GeometryCollection":
            for member in geometry["geometries"]:
                yield from _simple_parts(member)
        elif geometry["coordinates"] and any(_lines_of(geometry)):
            yield geometry


def _lines_of(geometry: Geometry) -> list[list[Any]]:
    depth, coordinates = _DEPTHS[geometry["type"]], geometry["coordinates"]
    if depth == 2:
        return list(coordinates)
    return list(chain.from_iterable(coordinates)) if depth == 3 else [coordinates] if depth else [[coordinates]]


def _shape_of(geometry: Geometry) -> shapely.Geometry:
    return shapely.transform(shape(geometry), lambda xy: xy - 0.5)
