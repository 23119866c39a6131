"""Linking outlines across levels and seams into cancer foci and MRI lesions."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy
import shapely

from prosregnet.findings.cuts import Cut, cuts_of
from prosregnet.findings.lesions import Lesion
from prosregnet.findings.sectors import SectorMap
from prosregnet.findings.slabs import Slab, projected
from prosregnet.geometry.affine import Array, Mask
from prosregnet.geometry.levels import NEXT_WITHIN, Level
from prosregnet.geometry.outlines import Region, clumps_of, union_of
from prosregnet.results.histology import HistologyResult

JOIN_WITHIN_MM = 1.0
"""Outlines this close, seen along the levels' normal, are one lesion."""
JOIN_ACROSS_MM = 6.0
"""A focus is followed to the next block, and also past missing ones over this step unless benign tissue parts it."""
SEAM_MM = 3.0
"""The widest seam that a focus is followed across, where it reaches the edge of both fragments."""


@dataclass(frozen=True)
class Drawn:
    """What is outlined on a level: for each piece of tissue, the lesions in it and the tissue that was looked at."""

    level: Level
    pieces: Sequence[tuple[Region, Region]]


def find_foci(result: HistologyResult, sector_map: SectorMap | None = None) -> list[Lesion]:
    """The cancer foci of the assessed sections, named F1, F2… from the largest."""
    sector_map = sector_map or SectorMap(result)
    linked = link_regions([_drawn_on(cut) for cut in cuts_of(result, result.assessed_sections)], JOIN_ACROSS_MM)
    return [Lesion(f"F{number}", slabs, result, sector_map) for number, slabs in enumerate(linked, start=1)]


def find_mri_lesions(result: HistologyResult, sector_map: SectorMap) -> list[Lesion]:
    """The connected parts of each lesion's own mask, and of the rest of `cancer`: M1, M2… from the largest."""
    if "cancer" not in result.mri_labels:
        return []
    scores = {name: score for name, score in result.record.mri_lesions.items() if name != "cancer"}
    masks: dict[str | None, Mask] = {name: result.mri_labels[name].array > 0 for name in scores}
    masks[None] = (result.mri_labels["cancer"].array > 0) & ~np.any([*masks.values()], axis=0)
    stack, found = result.stack, []
    for name, mask in masks.items():
        levels = [Level.of_slice(stack, int(index)) for index in np.flatnonzero(stack.view(mask).any(axis=(1, 2)))]
        drawn = [Drawn(level, [(level.region_of(mask, stack.grid), shapely.MultiPolygon())]) for level in levels]
        found += [(name, slabs) for slabs in link_regions(drawn, across_mm=0)]
    found.sort(key=lambda pair: -_volume_mm3(pair[1]))
    return [
        Lesion(f"M{number}", slabs, result, sector_map, on_mri=True, name=name, pi_rads=scores.get(name or ""))
        for number, (name, slabs) in enumerate(found, start=1)
    ]


def link_regions(levels: Sequence[Drawn], across_mm: float) -> list[list[Slab]]:
    """Group the outlines of parallel levels, given in order, into lesions. The largest comes first."""
    owned = [
        (row, piece, part)
        for row, drawn in enumerate(levels)
        for piece, (region, _) in enumerate(drawn.pieces)
        for part in clumps_of(region, JOIN_WITHIN_MM)
    ]
    if not owned:
        return []
    rows, pieces = np.array([each[:2] for each in owned]).T
    plane = levels[0].level.plane

    def from_above(row: int, region: Region) -> Region:
        return projected(region, levels[row].level.plane, plane)

    parts = np.array([from_above(row, part) for row, _, part in owned])
    first, second = shapely.STRtree(parts).query(parts, predicate="dwithin", distance=JOIN_WITHIN_MM)
    heights, thicknesses = np.array([(each.level.height_mm, each.level.thickness_mm) for each in levels]).T
    reach_mm = np.maximum(across_mm, NEXT_WITHIN * (thicknesses[rows[first]] + thicknesses[rows[second]]) / 2)
    reach_mm += 0.01
    joined = np.abs(heights[rows[first]] - heights[rows[second]]) <= reach_mm
    for row, drawn in enumerate(levels):
        skipping = np.flatnonzero(joined & (np.minimum(rows[first], rows[second]) < row))
        skipping = skipping[np.maximum(rows[first], rows[second])[skipping] > row]
        for _, tissue in drawn.pieces if skipping.size else ():
            joined[skipping] &= ~shapely.intersects(from_above(row, tissue), parts[first[skipping]])
    pairs = np.hstack([[first[joined], second[joined]], *_across_seams(levels, rows, pieces, parts, from_above)])

    links = scipy.sparse.coo_array((np.ones(pairs.shape[1]), tuple(pairs)), shape=(len(parts), len(parts)))
    groups: dict[int, dict[int, list[Region]]] = defaultdict(lambda: defaultdict(list))
    _, numbers = scipy.sparse.csgraph.connected_components(links, directed=False)
    for group, (row, _, part) in zip(numbers, owned, strict=True):
        groups[group][row].append(part)
    linked = [[_slab_of(levels[row], members) for row, members in group.items()] for group in groups.values()]
    return sorted(linked, key=lambda slabs: -_volume_mm3(slabs))


def _across_seams(
    levels: Sequence[Drawn], rows: Array, pieces: Array, parts: Array, from_above: Callable[[int, Region], Region]
) -> list[Array]:
    pairs = []
    for row, drawn in enumerate(levels):
        if len(drawn.pieces) > 1:
            edges = np.array([from_above(row, tissue).boundary for _, tissue in drawn.pieces])
            shapely.prepare(edges)
            own = np.flatnonzero(rows == row)
            own = own[shapely.dwithin(edges[pieces[own]], parts[own], JOIN_WITHIN_MM)]
            near = own[shapely.STRtree(parts[own]).query(parts[own], predicate="dwithin", distance=SEAM_MM)]
            pairs.append(near[:, pieces[near[0]] != pieces[near[1]]])
    return pairs


def _slab_of(drawn: Drawn, parts: list[Region]) -> Slab:
    # Fragments may overlap at a seam, and that tissue must count once.
    return Slab(
        drawn.level, union_of(parts) if len(drawn.pieces) > 1 else shapely.multipolygons(shapely.get_parts(parts))
    )


def _drawn_on(cut: Cut) -> Drawn:
    pieces = [Cut(cut.level, [section]) for section in cut.sections]
    return Drawn(cut.level, [(piece.outline("cancer"), piece.outline("sampled")) for piece in pieces])


def _volume_mm3(slabs: Sequence[Slab]) -> float:
    return sum(slab.volume_mm3 for slab in slabs)
