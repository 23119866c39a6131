"""Reasons to fear that a section's cancer is missing from its labels, or lies in the wrong place."""

import math
from collections.abc import Iterable, Mapping

import shapely

from prosregnet.geometry.outlines import Region
from prosregnet.histology.case.labels import CANCER, PEN_OUTLINE, labels_from, role_of
from prosregnet.histology.case.model import Role
from prosregnet.io.annotations.drawing import Drawing
from prosregnet.io.class_names import class_key, suggests_cancer

_BESIDE_TISSUE = 0.1
"""As a share of the tissue's size, about 4 mm. A pen strays so far, and so does cancer beyond a gland's mask."""
_MOST_ASTRAY = 0.25
_MOST_CANCER = 0.95


def missed_cancer_reasons(
    mask_names: Iterable[str], drawings: Iterable[Drawing], classes: Mapping[str, Role]
) -> list[str]:
    """What may have been meant as cancer, but does not count as such. Masks are suspected only by their names."""
    names = {name for name in mask_names if suggests_cancer(name)}
    marked: set[str] = set()
    for drawing in drawings:
        names |= drawing.outlines.keys()
        marked |= _classes_with_stray_marks(drawing, classes)
    return [
        *(
            f'The class "{name}" has no role, so it does not count as cancer. Give it one.'
            for name in sorted(names)
            if not role_of(name, classes)
        ),
        *(
            f'The class "{name}" has dots or open lines, which enclose nothing, so cancer may be missing. '
            "Draw a closed outline there, remove them, or give the class another role."
            for name in sorted(marked)
        ),
    ]


def pen_reasons(drawn: Iterable[tuple[str, Region]], classes: Mapping[str, Role]) -> list[str]:
    if role_of(PEN_OUTLINE, classes) or all(class_key(name) != PEN_OUTLINE or area.is_empty for name, area in drawn):
        return []
    return [
        f'What is ringed in pen is proposed as the class "{PEN_OUTLINE}", and does not count as cancer yet. '
        "Check it on every section, then give the class a role, in Slicer or with `prosregnet confirm --pen cancer`."
    ]


def _classes_with_stray_marks(drawing: Drawing, classes: Mapping[str, Role]) -> set[str]:
    suspect = {name for name in {name for name, _ in drawing.marks} if role_of(name, classes) in (CANCER, None)}
    cancer = labels_from(drawing.outlines.items(), classes).get(CANCER) if suspect else None
    if cancer is None:
        return suspect
    shapely.prepare(cancer)
    # Beside an outlined tumour, a straight line is a ruler or an arrow.
    return {
        name
        for name, mark in drawing.marks
        if name in suspect and shapely.get_num_coordinates(mark) != 2 and not cancer.intersects(mark.centroid)
    }


def misplaced_cancer_reasons(cancer: Region, gland: Region, found: Region) -> list[str]:
    """Outlines from a smaller copy of the slide, or from another slide, still lie inside it, but often on glass."""
    if cancer.intersection(gland).area > _MOST_CANCER * gland.area:
        return ["The cancer fills the whole gland. Check that its mask or class marks the cancer and nothing else."]
    tissue = shapely.union_all([gland, found])
    reach = _BESIDE_TISSUE * math.sqrt(tissue.area)
    astray = cancer.difference(tissue.simplify(reach / 10).buffer(reach, quad_segs=4)).area
    if astray <= _MOST_ASTRAY * cancer.area:
        return []
    return [
        f"{astray / cancer.area:.0%} of the cancer lies away from the tissue. "
        "Check that it was outlined on this image, at this size."
    ]


def misplaced_gland_reasons(gland: Region, found: Region) -> list[str]:
    """`gland` is the one that the case states, and `found` the tissue seen in the image."""
    if found.is_empty:
        return []
    on_glass = gland.difference(found.convex_hull).area / gland.area
    if on_glass > _MOST_ASTRAY:
        return [f"{on_glass:.0%} of the gland's outline lies off the tissue. Check that it was drawn on this image."]
    return []
