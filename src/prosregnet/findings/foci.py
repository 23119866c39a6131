"""Linking outlines across slices into cancer foci and MRI lesions."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from prosregnet.findings.lesions import Lesion
from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.outlines import Region, parts_of, region_of
from prosregnet.results.histology import HistologyResult

JOIN_WITHIN_MM = 1.0
"""Cancer outlines this close, seen along the slices' normal, are one focus."""
JOIN_ACROSS_MM = 6.0
"""The widest step between two sections that a focus is followed across, if the slices between have none."""


def find_foci(result: HistologyResult) -> list[Lesion]:
    """The cancer foci of the sections that are not rejected, named F1, F2… from the largest."""
    regions = {
        each.record.mri_slice: each.outlines["cancer"] for each in result.kept_sections if "cancer" in each.outlines
    }
    slices_across = max(1, int(JOIN_ACROSS_MM / result.stack.thickness_mm + 1e-3))
    centres = _gland_centres_mm(result)
    linked = link_regions(regions, JOIN_WITHIN_MM, slices_across)
    return [Lesion(f"F{number}", each, result, centres) for number, each in enumerate(linked, start=1)]


def find_mri_lesions(result: HistologyResult) -> list[Lesion]:
    """The connected parts of the MRI's `cancer` label, named M1, M2… from the largest."""
    if "cancer" not in result.mri_labels:
        return []
    stack = result.stack
    layers = stack.view(result.mri_labels["cancer"].array)
    regions = {index: region_of(layer > 0, stack.pixel_to_plane) for index, layer in enumerate(layers)}
    centres = _gland_centres_mm(result)
    linked = link_regions(regions, within_mm=0, slices_across=1)
    return [Lesion(f"M{number}", each, result, centres, on_mri=True) for number, each in enumerate(linked, start=1)]


def link_regions(regions: Mapping[int, Region], within_mm: float, slices_across: int) -> list[dict[int, Region]]:
    """Group the parts of each slice's region, largest group first. A slice with an empty region ends every group."""
    pieces = [(index, part) for index in sorted(regions) for part in parts_of(regions[index])]
    if not pieces:
        return []
    following = {lower: upper for lower, upper in pairwise(sorted(regions)) if upper - lower <= slices_across}
    own = np.array([index for index, _ in pieces])
    neighbour = np.array([following.get(index, index) for index, _ in pieces])
    parts = [part for _, part in pieces]
    first, second = shapely.STRtree(parts).query(parts, predicate="dwithin", distance=within_mm)
    joined = (own[second] == own[first]) | (own[second] == neighbour[first])
    links = coo_array((np.ones(joined.sum()), (first[joined], second[joined])), shape=(len(parts), len(parts)))
    groups: dict[int, dict[int, list[Region]]] = defaultdict(lambda: defaultdict(list))
    for group, (index, part) in zip(connected_components(links, directed=False)[1], pieces, strict=True):
        groups[group][index].append(part)
    linked = [{index: shapely.MultiPolygon(parts) for index, parts in group.items()} for group in groups.values()]
    return sorted(linked, key=lambda group: -sum(region.area for region in group.values()))


def _gland_centres_mm(result: HistologyResult) -> Array:
    """Per slice. Slices without gland take the centre of the nearest that have some."""
    gland = result.stack.view(result.gland.array) > 0
    counts = gland.sum(axis=(1, 2))
    filled = np.flatnonzero(counts)
    centres = []
    for profile in (gland.sum(axis=1), gland.sum(axis=2)):
        means = profile[filled] @ np.arange(profile.shape[1]) / counts[filled]
        centres.append(np.interp(np.arange(len(gland)), filled, means))
    return apply_affine(result.stack.pixel_to_plane, np.column_stack(centres))
