"""Regions as Shapely polygons: to and from pixels, and through transforms."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

import contourpy
import numpy as np
import shapely

from prosregnet.geometry.affine import Array, Mask, apply_affine
from prosregnet.geometry.section_transform import SectionTransform

Region: TypeAlias = shapely.Geometry
"""A valid polygon or multipolygon, which may be empty."""

_WARP_STEP_MM = 0.25
_MANY_VERTICES = 100


def region_of(mask: Array, pixel_to_frame: Array | None = None) -> Region:
    """The area of a mask's pixels, bounded midway between those inside and those outside."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not rows.size:
        return shapely.MultiPolygon()
    padded = np.pad(mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1], 1)
    generator = contourpy.contour_generator(z=padded, fill_type=contourpy.FillType.ChunkCombinedOffsetOffset)
    # Just under one half, so that pixels which touch at a corner join without their rings touching.
    (points,), (rings,), (polygons,) = generator.filled(0.499, 2.0)  # type: ignore[misc]
    points = np.asarray(points) + np.array([columns[0] - 1, rows[0] - 1])
    offsets = (np.asarray(rings, dtype=np.int64), np.asarray(polygons, dtype=np.int64))
    region = shapely.multipolygons(shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, offsets))
    region = shapely.simplify(region, 1e-3, preserve_topology=False)
    return region if pixel_to_frame is None else moved_by(pixel_to_frame, region)


def mask_of(region: Region, size: tuple[int, int], pixel_to_frame: Array) -> Mask:
    """The pixels whose centres lie in a region. A part that covers no centre still gets its nearest pixel.

    OpenCV's filling is half a pixel generous, and asking Shapely about each centre is ten times slower.
    """
    mask = np.zeros(size[::-1], dtype=bool)
    parts = np.array(parts_of(moved_by(np.linalg.inv(pixel_to_frame), region)), dtype=object)
    owners, rows, starts, stops = _runs(parts, size)
    if len(rows):
        top, left = rows.min(), starts.min()
        steps = np.zeros((rows.max() + 1 - top, stops.max() + 1 - left), np.int8)
        np.add.at(steps, (rows - top, starts - left), np.int8(1))
        np.add.at(steps, (rows - top, stops - left), np.int8(-1))
        mask[top : rows.max() + 1, left : stops.max()] = steps.cumsum(axis=1, dtype=np.int8)[:, :-1]
    covers_none = np.bincount(owners, stops - starts, len(parts)) == 0
    nearest = np.rint(shapely.get_coordinates(shapely.point_on_surface(parts[covers_none]))).astype(int)
    columns, rows = nearest[((nearest >= 0) & (nearest < size)).all(axis=1)].T
    mask[rows, columns] = True
    return mask


def _runs(parts: Array, size: tuple[int, int]) -> tuple[Array, Array, Array, Array]:
    """Each run of pixel centres inside a part: the part's place, the row, and the columns as a range's ends."""
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    points, ring_of_point = shapely.get_coordinates(rings, return_index=True)
    x, y = points.T
    next_rows = np.ceil(y).clip(0, size[1]).astype(int)
    counts = np.abs(np.diff(next_rows)) * (np.diff(ring_of_point) == 0)
    edges = np.repeat(np.arange(len(counts)), counts)
    rows = (
        np.minimum(next_rows[edges], next_rows[edges + 1]) + np.arange(len(edges)) - (counts.cumsum() - counts)[edges]
    )
    crossings = x[edges] + (rows - y[edges]) * (x[edges + 1] - x[edges]) / (y[edges + 1] - y[edges])
    owners, columns = part_of_ring[ring_of_point[edges]], np.ceil(crossings).clip(0, size[0]).astype(int)
    order = np.lexsort((columns, rows, owners))
    entering, leaving = order[::2], order[1::2]
    return owners[entering], rows[entering], columns[entering], columns[leaving]


def parts_of(region: Region) -> list[Region]:
    parts = shapely.get_parts(region)
    return list(parts[shapely.area(parts) > 0])


def union_of(shapes: Iterable[Region]) -> Region:
    """The area of valid shapes together, without their stray lines and points."""
    parts = shapely.get_parts(shapely.get_parts(np.array(list(shapes), dtype=object)))
    parts = parts[shapely.area(parts) > 0]
    if len(parts) <= 1:
        return parts[0] if len(parts) else shapely.Polygon()
    # An overlay of 100,000 outlines takes minutes, but most lie within the tissue's, or touch few others.
    largest = parts[shapely.area(parts).argmax()]
    shapely.prepare(largest)
    return shapely.disjoint_subset_union_all([largest, *parts[~shapely.covers(largest, parts)]])


def without(region: Region, other: Region) -> Region:
    """`region.difference(other)`, part by part. One overlay of 100,000 outlines takes gigabytes."""
    parts, cutters = (np.array(parts_of(each), dtype=object) for each in (region, other))
    if not (len(parts) and len(cutters)):
        return region
    shapely.prepare(cutters[shapely.get_num_coordinates(cutters) > _MANY_VERTICES])
    own, near = shapely.STRtree(cutters).query(parts)
    is_left = ~np.isin(np.arange(len(parts)), own[shapely.covers(cutters[near], parts[own])])
    meet = is_left[own]
    meet[meet] = shapely.intersects(cutters[near[meet]], parts[own[meet]])
    if meet.any():
        cut, groups = np.unique(own[meet], return_inverse=True)
        parts[cut] = shapely.difference(parts[cut], shapely.multipolygons(cutters[near[meet]], indices=groups))
    return shapely.MultiPolygon(parts_of(parts[is_left]))


def clumps_of(region: Region, within: float) -> list[Region]:
    """A region's parts, gathered into clumps whose members surely lie `within` that distance of each other.

    Listing the near pairs of a dense drawing is quadratic in its parts, but linear in these.
    """
    parts = np.array(parts_of(region), dtype=object)
    if not len(parts):
        return []
    starts = shapely.get_coordinates(shapely.get_point(shapely.get_exterior_ring(parts), 0))
    cells = np.unique(np.floor(starts * 1.5 / within), axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(cells, kind="stable")
    return list(shapely.multipolygons(parts[order], indices=cells[order]))


def moved_by(matrix: Array, region: Region) -> Region:
    return shapely.transform(region, lambda points: apply_affine(matrix, points))


def warp_region(region: Region, mapping: Callable[[Array], Array], step: float) -> Region:
    """Carry a region through a mapping, with vertices at most `step` apart so that its edges can bend."""
    return repaired(shapely.transform(shapely.segmentize(region, step), mapping))


def repaired(region: Region) -> Region:
    """Even rounding can make a sliver cross itself, and no overlay takes it then."""
    return region if region.is_valid else shapely.make_valid(region, method="structure", keep_collapsed=False)


def region_on_plane(section_region: Region, transform: SectionTransform) -> Region:
    return warp_region(section_region, transform.section_to_plane, _WARP_STEP_MM / transform.section_pixel_mm)


def regions_on_plane(section_regions: Mapping[str, Region], transform: SectionTransform) -> dict[str, Region]:
    """Labels are often alike, as a class is with the whole of its role, and each shape is carried once."""
    shapes = {
        name: shapely.get_geometry(region, 0) if shapely.get_num_geometries(region) == 1 else region
        for name, region in section_regions.items()
    }
    carried = {shape: region_on_plane(shape, transform) for shape in set(shapes.values())}
    return {name: carried[shape] for name, shape in shapes.items()}


def region_on_section(plane_region: Region, transform: SectionTransform) -> Region:
    return warp_region(plane_region, transform.plane_to_section, _WARP_STEP_MM)


def filled(region: Region) -> Region:
    """A region without its holes."""
    return shapely.union_all([shapely.Polygon(part.exterior) for part in parts_of(region)])


def trace(region: Region, count: int) -> tuple[Array, Array]:
    """About `count` evenly spaced points on a region's outer edges, and the outward unit normals there."""
    rings = [part.exterior for part in parts_of(shapely.orient_polygons(region))]
    total = sum(ring.length for ring in rings)
    points, normals = [], []
    for ring in rings:
        steps = max(3, round(count * ring.length / total))
        # Starting at the top makes the points independent of where the ring happens to begin.
        along = (_arc_at_top(shapely.get_coordinates(ring)) + np.arange(steps) * ring.length / steps) % ring.length
        spaced = points_along(ring, along)
        tangents = np.roll(spaced, -1, axis=0) - np.roll(spaced, 1, axis=0)
        points.append(spaced)
        normals.append(tangents[:, ::-1] * (1, -1) / np.linalg.norm(tangents, axis=1, keepdims=True))
    return np.concatenate(points), np.concatenate(normals)


def points_along(ring: Region, distances: Array) -> Array:
    """Shapely's own interpolation walks the ring anew for each point."""
    vertices = shapely.get_coordinates(ring)
    lengths = _arc_lengths(vertices)
    return np.column_stack([np.interp(distances, lengths, axis) for axis in vertices.T])


def _arc_lengths(vertices: Array) -> Array:
    return np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(vertices, axis=0), axis=1))])


def _arc_at_top(vertices: Array) -> float:
    """How far along a ring it crosses the vertical through its middle, at the top."""
    lengths = _arc_lengths(vertices)
    offsets = vertices[:, 0] - (vertices[:, 0].min() + vertices[:, 0].max()) / 2
    crossings = np.flatnonzero((offsets[:-1] <= 0) != (offsets[1:] <= 0))
    edge = crossings[np.argmin(vertices[crossings, 1])]
    fraction = offsets[edge] / (offsets[edge] - offsets[edge + 1])
    return float(lengths[edge] + fraction * (lengths[edge + 1] - lengths[edge]))
