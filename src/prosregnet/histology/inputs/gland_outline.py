"""One gland from the pieces of a torn or stitched section."""

import math

import cv2
import numpy as np
import scipy
import shapely

from prosregnet.geometry.affine import affine_from
from prosregnet.geometry.outlines import Region, filled, parts_of, region_of

# Half the width of the seams to close, as fractions of the tissue's size. Wider ones are tried until it is whole.
_SEAM_RADII = (0.02, 0.04, 0.08)
_WAIST_RADIUS = 0.16
_SPECK_FRACTION = 0.02
_MOST_FRAGMENTS = 200
"""Tissue in more pieces is speckle, which takes seconds to close as polygons."""
_MOST_RASTER_SIDE = 1500


def close_seams(tissue: Region) -> Region:
    """Tissue with its holes filled and the gaps between its fragments closed."""
    if shapely.get_num_geometries(tissue) > _MOST_FRAGMENTS:
        solid, size, closing = tissue, math.sqrt(tissue.area), _closed_in_pixels
    else:
        solid = filled(tissue)
        size = math.sqrt(solid.area)
        solid, closing = solid.simplify(0.001 * size), _closed
    for fraction in _SEAM_RADII:
        closed = closing(solid, fraction * size)
        if len(main_pieces(closed)) == 1:
            break
    return closed


def _closed(solid: Region, radius: float) -> Region:
    closed = solid.buffer(radius, quad_segs=6).buffer(-radius, quad_segs=6)
    # Closing can drop a sliver of a fragment. Adding it back is slow, as the two outlines cross at every vertex.
    return filled(closed.union(solid) if shapely.get_num_geometries(solid) > 1 else closed)


def _closed_in_pixels(solid: Region, radius: float) -> Region:
    low, high = np.reshape(solid.bounds, (2, 2)) + np.array([[-2 * radius], [2 * radius]])
    pixel = max(radius / 10, (high - low).max() / _MOST_RASTER_SIDE)
    canvas = np.zeros(np.ceil((high - low) / pixel).astype(int)[::-1], np.uint8)
    rings = shapely.get_exterior_ring(shapely.get_parts(solid))
    vertices = np.rint((shapely.get_coordinates(rings) - low) / pixel).astype(np.int32)
    for ring in np.split(vertices, np.cumsum(shapely.get_num_coordinates(rings))[:-1]):
        cv2.fillPoly(canvas, [ring], 1)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius / pixel) + 1,) * 2)
    closed = scipy.ndimage.binary_fill_holes(cv2.morphologyEx(canvas, cv2.MORPH_CLOSE, disc))
    return region_of(closed, affine_from(pixel * np.eye(2), low))


def main_pieces(region: Region) -> list[Region]:
    """The parts of a region that are more than specks beside the largest."""
    parts = parts_of(region)
    largest = max(part.area for part in parts)
    return [part for part in parts if part.area >= _SPECK_FRACTION * largest]


def has_two_lobes(gland: Region) -> bool:
    """Two sections that lie close on a slide are joined like the halves of one, but only by a narrow waist."""
    size = math.sqrt(gland.area)
    cores = parts_of(gland.simplify(0.005 * size).buffer(-_WAIST_RADIUS * size, quad_segs=4))
    return sum(core.area > 0.03 * gland.area for core in cores) > 1


def outline_to_fit(gland: Region, excluded: Region | None = None) -> tuple[Region, Region]:
    """The gland without specks and with excluded notches bridged, and the region in which its edge is not real."""
    body = shapely.multipolygons(main_pieces(gland))
    if excluded is None or excluded.is_empty:
        return body, shapely.MultiPolygon()
    reach = 0.02 * math.sqrt(body.area)
    torn = excluded.buffer(reach)
    # Shallow dents join all round the gland into one sliver, so only the deep part of each gap counts as a notch.
    gaps = body.convex_hull.difference(body)
    notches = [part.buffer(2 * reach) for part in parts_of(gaps.buffer(-reach / 2)) if part.intersects(torn)]
    bridges = gaps.intersection(shapely.union_all([torn, *notches]))
    whole = shapely.multipolygons(main_pieces(filled(body.union(bridges.buffer(reach / 50)))))
    return whole, torn.union(bridges.buffer(reach / 2))
