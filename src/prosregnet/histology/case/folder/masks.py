"""Choosing the masks that were drawn on the MRI."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Mask
from prosregnet.geometry.planes import AxialStack
from prosregnet.histology.case.folder.contents import Contents, Structure
from prosregnet.histology.case.folder.ledger import Ledger
from prosregnet.histology.case.folder.names import names_along, says, words_of
from prosregnet.histology.case.labels import GLAND, LANDMARKS, URETHRA
from prosregnet.io.class_names import LESION_WORDS
from prosregnet.io.volumes.sources import VolumeSource, read_mask
from prosregnet.io.volumes.volume import Volume

_LESION, _ZONES, _PART, _PERHAPS_GLAND = "lesion", "zones", "part", "perhaps the gland"
# The first that fits counts, since "prostate" is in the name of anything.
_ROLES = (
    (_LESION, rf"{LESION_WORDS}|pi ?rads"),
    (URETHRA, "urethra"),
    (LANDMARKS, "landmarks?"),
    (_PART, r"[ptc]z|cg|afm?s|peripheral|transition(al)?|central|svs?|vesicles?|bladder|rectum|nvb|body|ptv|ctv"),
    (_ZONES, "zones|zonal"),
    (GLAND, r"(whole)?gland|wg|capsule|whole ?prostate"),
    (_PERHAPS_GLAND, "prostate"),
)
_LEAST_GLAND_WIDTH_MM = 28.0
_SAME_LESION = 0.25  # the share of the smaller that two outlines have in common


@dataclass
class Masks:
    gland: VolumeSource | None = None
    zones: VolumeSource | None = None
    labels: dict[str, VolumeSource] = field(default_factory=dict)


def choose_masks(contents: Contents, t2: Volume, ledger: Ledger) -> Masks:
    for file, error in contents.unreadable.items():
        if _role_of(names_along(Path(ledger.name(file)))[:1]) in (GLAND, _LESION):
            ledger.problems.add(str(error))
    by_role: dict[str, dict[Structure, Mask]] = defaultdict(dict)
    for structure in contents.structures:
        with ledger.problems.about():
            if placed := _place(structure, t2, ledger):
                role, whole, mask = placed
                by_role[role][whole] = mask

    chosen = {role: ledger.choose(f"the {role} mask", [*by_role[role]]) for role in (GLAND, _ZONES, URETHRA, LANDMARKS)}
    taken = {role: structure for role, structure in chosen.items() if structure}
    taken |= _lesions(by_role[_LESION], ledger)
    for role, structure in taken.items():
        ledger.take(f"MRI {role}", structure.name)
    sources = {role: structure.source for role, structure in taken.items()}
    gland, zones = sources.pop(GLAND, None), sources.pop(_ZONES, None)
    return Masks(gland, zones and zones.model_copy(update={"value": None}), sources)


def _role_of(titles: list[str]) -> str | None:
    return next((role for title in titles for role, pattern in _ROLES if says(pattern, title)), None)


def _place(structure: Structure, t2: Volume, ledger: Ledger) -> tuple[str, Structure, Mask] | None:
    """Its role, itself with all its values joined, and its voxels on the T2. None if it is left."""
    role, wanted = _role_of(structure.titles), ledger.wants(structure.name)
    if len(structure.values) > 1:
        structure = replace(structure, source=structure.source.model_copy(update={"value": structure.values}))
    is_unsure = role in (None, _PERHAPS_GLAND)
    if role == _PART:
        why = "a single zone, or another organ"
    elif role == _ZONES and structure.values != (1, 2):
        why = "zones must be numbered 1 and 2"
    elif len(structure.values) > (2 if role else 1) and (is_unsure or role == GLAND) and not wanted:
        why = "it has several labels, and nothing says which is which"
    else:
        try:
            mask = read_mask(structure.source, t2.grid, t2.frame_of_reference)
        except InputError:
            if not is_unsure:
                raise
            mask = np.zeros(t2.grid.shape, bool)
        if not mask.any():
            why = "it marks nothing on the T2"
        elif is_unsure and not wanted and _width_mm(mask, t2) < _LEAST_GLAND_WIDTH_MM:
            why = 'too small for a gland; if it is a lesion, put "lesion" in its name'
        else:
            return GLAND if is_unsure else str(role), structure, mask
    ledger.leave(structure.name, why)
    return None


def _width_mm(mask: Mask, t2: Volume) -> float:
    stack = AxialStack(t2.grid)
    return float(2 * np.sqrt(stack.view(mask).sum(axis=(1, 2)).max() * stack.pixel_mm.prod() / np.pi))


def _lesions(masks: dict[Structure, Mask], ledger: Ledger) -> dict[str, Structure]:
    """Separate lesions are all taken. Two outlines of one lesion, as by two readers, are a choice."""
    doubled: dict[Structure, None] = {}
    for (first, one), (second, other) in combinations(masks.items(), 2):
        if (one & other).sum() > _SAME_LESION * min(one.sum(), other.sum()):
            doubled |= {first: None, second: None}
    if doubled and not any(ledger.wants(each.name) for each in doubled):
        ledger.offer("These lesion masks overlap, as if of one lesion.", "the lesion's mask", [*doubled])
    lesions: dict[str, Structure] = {}
    for structure in masks:
        if structure in doubled and not ledger.wants(structure.name):
            ledger.leave(structure.name, "another outline of its lesion was chosen")
            continue
        score = re.search(r"\bpi ?rads ([1-5])\b", " ".join(words_of(structure.titles[0])))
        lesions[f"lesion {len(lesions) + 1}" + (f" PI-RADS {score[1]}" if score else "")] = structure
    return lesions
