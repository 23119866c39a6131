"""The colour of each label, the same in files, reports and Slicer.

Most are Okabe and Ito's, which colour-blind readers can tell apart.
"""

from collections.abc import Iterable
from itertools import cycle

from prosregnet.io.class_names import grade_of

YELLOW, ORANGE, VERMILION, PURPLE = "#f0e442", "#e69f00", "#d55e00", "#cc79a7"
SKY_BLUE, BLUE, GREEN = "#56b4e9", "#0072b2", "#009e73"
WHITE, GREY, WINE, INDIGO, MINT = "#ffffff", "#999999", "#882255", "#4b2fc0", "#9ff5e0"
MAGENTA = "#ee3377"
UNCERTAINTY_RAMP = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")
"""Viridis, from no expected error up to `UNCERTAINTY_TOP_MM`."""
UNCERTAINTY_TOP_MM = 4

_HISTOLOGY = {"cancer": YELLOW, "gland": GREEN, "urethra": BLUE, "sampled": GREY, "landmarks": INDIGO}
_MRI = {"cancer": SKY_BLUE, "gland": WHITE, "urethra": MAGENTA, "landmarks": MINT}
# A pattern keeps its colour from one patient to the next, whichever others are present.
_GLEASON: dict[tuple[int, ...], str] = {(3,): ORANGE, (4,): VERMILION, (5,): WINE}
_SPARE = (ORANGE, PURPLE, VERMILION, INDIGO, WINE)


def label_colours(names: Iterable[str], *, on_mri: bool = False) -> dict[str, str]:
    """`#rrggbb` for all the labels of one result, drawn on histology or, with `on_mri`, on the MRI."""
    names = sorted(set(names))
    fixed = _MRI if on_mri else _HISTOLOGY
    colours = {name: fixed[name] for name in names if name in fixed}
    for name in names:
        if (grade := grade_of(name)) and (colour := _GLEASON.get(grade.patterns)) and colour not in colours.values():
            colours[name] = colour
    unused = [colour for colour in _SPARE if colour not in colours.values()] or list(_SPARE)
    spare = cycle(unused[::-1] if on_mri else unused)
    return {name: colours.get(name) or next(spare) for name in names}


def rgb_fractions(colour: str) -> tuple[float, float, float]:
    """`#rrggbb` as the three numbers from 0 to 1 that Slicer and VTK take."""
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return red / 255, green / 255, blue / 255
