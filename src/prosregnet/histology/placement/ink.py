"""Reading which side is which from the inks that a laboratory paints on the gland before it is cut."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from prosregnet.geometry.affine import Array, Mask, apply_affine, resized_to_original
from prosregnet.geometry.outlines import moved_by, parts_of
from prosregnet.histology.case.model import Ink
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.inputs.sections import SectionInputs

_ARCS = 72
# As shares of the tissue's size: ink lies this near its edge, and a colour that is also found further off is pen.
_MARGIN, _SURROUNDINGS = 0.03, 0.15
_MOST_ELSEWHERE = 0.4
_LEAST_OF_ARC = 0.12
# The sine of the angle from the midline within which the two inks meet and run into each other.
_MIDLINE = 0.25
# In arcs: enough of each of two inks, and enough of one ink alone. Blood looks like red ink, and folds like black.
_ENOUGH = 4
_ENOUGH_ALONE = {"green": 8, "blue": 8, "yellow": 8, "orange": 12, "black": 15, "red": _ARCS}
_MOST_ASTRAY = 0.15
# The sine of the angle within which an arc is neither at the front nor at the back.
_LEVEL = 0.2
_DARK_GROUND = 128


@dataclass(frozen=True)
class InkReading:
    side: int
    """Which of the orientations puts the inks on their own sides."""
    by_both_inks: bool


def read_ink(section: SectionInputs, ink: Ink | None, orientations: Sequence[Orientation]) -> InkReading | None:
    """None, unless the section's margin shows the case's colours plainly, and they suit just one orientation."""
    if ink is None or section.thumbnail is None:
        return None
    to_section = resized_to_original(section.thumbnail.shape[1::-1], section.size)
    arcs = _inked_arcs(section.thumbnail, moved_by(np.linalg.inv(to_section), section.tissue.union(section.gland)))
    readings = []
    for side, orientation in enumerate(orientations):
        plain, enough_alone, opposed = 0, False, False
        # An axial MRI has the patient's right on its left.
        for colour, own_way in ((ink.right, -1), (ink.left, 1)):
            if colour:
                across, backward = (apply_affine(orientation.section_to_upright, arcs[colour]) * [own_way, 1]).T
                own, astray = np.count_nonzero(across > _MIDLINE), np.count_nonzero(across < -_MIDLINE)
                opposed |= bool(astray >= _ENOUGH and astray > 2 * own)
                if own >= _ENOUGH and astray <= _MOST_ASTRAY * own:
                    plain += 1
                    enough_alone |= bool(own >= _ENOUGH_ALONE[colour] and _runs_front_to_back(backward[across > 0]))
        if plain == 2 or (enough_alone and not opposed):
            readings.append(InkReading(side, plain == 2))
    return readings[0] if len(readings) == 1 else None


def _runs_front_to_back(backward: Array) -> bool:
    """As ink does. A pen that rings a tumour at the margin keeps to one quarter of it."""
    return all(np.count_nonzero(way * backward > _LEVEL) > 1 for way in (-1, 1))


def _inked_arcs(picture: Array, tissue: shapely.Geometry) -> dict[str, Array]:
    """For each colour, the unit directions from the tissue's middle in which its margin bears that ink."""
    inside = np.zeros(picture.shape[:2], np.uint8)
    for part in parts_of(tissue):
        cv2.fillPoly(inside, [np.rint(shapely.get_coordinates(part.exterior)).astype(np.int32)], 1)
    size = np.sqrt(np.count_nonzero(inside))
    padded = np.pad(inside, 1)
    inward, outward = (cv2.distanceTransform(each, cv2.DIST_L2, 3) for each in (padded, 1 - padded))
    off_edge = (inward + outward)[1:-1, 1:-1] / size
    rows, columns = np.nonzero(off_edge < _SURROUNDINGS)
    on_margin, pixels = off_edge[rows, columns] < _MARGIN, picture[rows, columns]

    ground = pixels[inside[rows, columns] == 0]
    on_dark = not len(ground) or np.mean(ground.max(axis=1) < _DARK_GROUND) > 0.3
    glass = np.full(3, 245.0) if on_dark else np.percentile(ground, 75, axis=0)
    colours = _colours_of(np.log((glass + 1) / (pixels + 1.0)))
    if on_dark:
        colours["black"][:] = False

    centre = tissue.centroid
    arc = (np.arctan2(rows - centre.y, columns - centre.x) / (2 * np.pi) % 1 * _ARCS).astype(int) % _ARCS
    angles = (np.arange(_ARCS) + 0.5) * 2 * np.pi / _ARCS
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    least_pixels = max(2, _LEAST_OF_ARC * 2 * np.sqrt(np.pi) * size / _ARCS)
    arcs = {}
    for colour, found in colours.items():
        at_edge, elsewhere = (np.bincount(arc[found & each], minlength=_ARCS) for each in (on_margin, ~on_margin))
        nearby = np.convolve(np.pad(elsewhere, 2, mode="wrap"), np.full(5, 1 / 5), mode="valid")
        arcs[colour] = directions[(at_edge >= least_pixels) & (nearby <= _MOST_ELSEWHERE * at_edge)]
    return arcs


def _colours_of(densities: Array) -> dict[str, Mask]:
    """From (n, 3) optical densities. Haematoxylin and eosin both absorb green most, and no ink but red does."""
    red, green, blue = densities.T
    black = (densities.min(axis=1) > 0.75 * densities.max(axis=1)) & (red > 0.8)
    return {
        "black": black,
        "green": (red > 0.25) & (red > 1.15 * green) & (blue > 0.8 * green) & (blue < 1.8 * red) & ~black,
        "blue": (red > 0.4) & (red > 0.95 * green) & (blue < 0.7 * green),
        "yellow": (blue > 0.5) & (green < 0.4 * blue) & (red < 0.3 * blue),
        "orange": (blue > 0.7) & (green >= 0.4 * blue) & (green < 0.7 * blue) & (red < 0.3 * blue),
        "red": (blue > 0.9) & (green >= 0.7 * blue) & (green < 1.25 * blue) & (red < 0.3 * blue),
    }
