"""One gland from the pieces of a torn or stitched section."""

import math

import shapely

from prosregnet.geometry.outlines import Region, filled, parts_of

# Half the width of the seams to close, as fractions of the tissue's size. Wider ones are tried until it is whole.
_SEAM_RADII = (0.02, 0.04, 0.08)
_SPECK_FRACTION = 0.02


def close_seams(tissue: Region) -> Region:
    """Tissue with its holes filled and the gaps between its fragments closed."""
    solid = filled(tissue)
    size = math.sqrt(solid.area)
    solid = solid.simplify(0.001 * size)
    for fraction in _SEAM_RADII:
        radius = fraction * size
        # Closing can shave a corner, or drop a sliver of a fragment, so the tissue itself is added back.
        closed = filled(solid.buffer(radius, quad_segs=6).buffer(-radius, quad_segs=6).union(solid))
        if len(main_pieces(closed)) == 1:
            break
    return closed


def main_pieces(region: Region) -> list[Region]:
    """The parts of a region that are more than specks beside the largest."""
    parts = parts_of(region)
    largest = max(part.area for part in parts)
    return [part for part in parts if part.area >= _SPECK_FRACTION * largest]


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
