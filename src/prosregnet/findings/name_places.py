"""Where to write lesions' names, so that they cover neither a lesion nor each other."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from prosregnet.findings.detection import Finding
from prosregnet.findings.lesions import Lesion
from prosregnet.geometry.affine import Array
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import parts_of

LETTER_SHARE = 0.036
"""The height of a name, as a share of the longer side of the view that shows the whole gland."""
_ANGLES = np.radians(np.arange(0, 360, 22.5))
_STEPS = 6


@dataclass(frozen=True)
class NamePlace:
    lesion: Lesion
    centre_mm: Array
    edge_mm: Array
    """The nearest point of the lesion, for a line to lead to."""

    @property
    def leader_mm(self) -> Array:
        """The ends of that line, which stops short of the name."""
        return np.array([self.edge_mm, 0.3 * self.edge_mm + 0.7 * self.centre_mm])


def name_places(
    findings: Sequence[Finding], level: Level, home_mm: Array, size_mm: Array, letter_share: float = LETTER_SHARE
) -> list[NamePlace]:
    """One for each counted lesion on the level, inside the box of that centre and size."""
    regions = {each.lesion: each.lesion.region_on(level) for each in findings if each.counted}
    regions = {lesion: region for lesion, region in regions.items() if not region.is_empty}
    taken, places, height_mm = list(regions.values()), [], letter_share * size_mm.max()
    directions = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
    for lesion, region in regions.items():
        part = max(parts_of(region), key=lambda each: each.area)
        half_mm = height_mm * np.array([0.4 * len(lesion.id) + 0.2, 0.65])
        hull = shapely.get_coordinates(part.convex_hull)
        rim = hull[(hull @ directions.T).argmax(axis=0)]
        centres = np.concatenate([rim + directions * half_mm * (1.5 + 1.2 * step) for step in range(_STEPS)])
        boxes = shapely.box(*(centres - half_mm).T, *(centres + half_mm).T)
        clashes = sum(shapely.intersects(each, boxes).astype(int) for each in taken)
        # The view's own letters, caption and scale lie along its edges.
        outside = (np.abs(centres - home_mm) + half_mm > 0.46 * size_mm).any(axis=1)
        best = int(np.argmin(1e3 * (clashes + 2 * outside) + shapely.distance(part, shapely.points(centres))))
        taken.append(boxes[best])
        edge = shapely.shortest_line(part, shapely.Point(centres[best])).coords[0]
        places.append(NamePlace(lesion, centres[best], np.array(edge)))
    return places
