"""Finding which way up a section lies, and comparing it with its mirror image."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from prosregnet.histology.fitting.comparison import Comparer
from prosregnet.histology.preparation import Orientation, prepare_section
from prosregnet.histology.section_inputs import SectionInputs

_TRIED_DEG = range(0, 360, 30)
_FINALISTS = 3
_REFINEMENTS = 2


def mirror_of(upright: Orientation) -> Orientation:
    """The orientation that is just as upright, with left and right exchanged."""
    return Orientation(not upright.flip, _wrapped(-upright.rotation_deg))


def find_upright(section: SectionInputs, flip: bool, comparer: Comparer, indices: Sequence[int]) -> Orientation:
    """The turn that fits any of these slices best. A gland is so nearly symmetric that either `flip` finds it."""
    ranked = _ranked(section, [Orientation(flip, angle) for angle in _TRIED_DEG], comparer, indices)
    return _ranked(section, ranked[:_FINALISTS], comparer, indices)[0]


def refined(section: SectionInputs, orientation: Orientation, comparer: Comparer, index: int) -> Orientation:
    for _ in range(_REFINEMENTS):
        (orientation,) = _ranked(section, [orientation], comparer, [index])
    return orientation


def best_other_turn(section: SectionInputs, orientation: Orientation, comparer: Comparer, index: int) -> float:
    """The highest score among the three other quarter turns."""
    turns = [replace(orientation, rotation_deg=orientation.rotation_deg + angle) for angle in (90, 180, 270)]
    return max(each.score for (each,) in comparer.compare([prepare_section(section, each) for each in turns], [index]))


def _ranked(
    section: SectionInputs, orientations: Sequence[Orientation], comparer: Comparer, indices: Sequence[int]
) -> list[Orientation]:
    """From the best fit to the worst, each with the tilt that its fit showed taken out."""
    rows = comparer.compare([prepare_section(section, each) for each in orientations], indices)
    best = [max(row, key=lambda each: each.score) for row in rows]
    return [
        replace(orientations[row], rotation_deg=_wrapped(orientations[row].rotation_deg + best[row].tilt_deg))
        for row in np.argsort([-each.score for each in best])
    ]


def _wrapped(angle_deg: float) -> float:
    return round((angle_deg + 180) % 360 - 180, 1)
