"""Prepared pairs with the points that people matched on them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, Mask, apply_affine
from prosregnet.histology.case.file import read_case
from prosregnet.histology.inputs.preparation import Pair
from prosregnet.histology.inputs.reading import read_inputs
from prosregnet.io.tables.points import read_point_table
from prosregnet.training.histology.sections import find_files, stated_pairs


@dataclass(frozen=True, eq=False)
class MatchedPair:
    """Row n of both point arrays is the same spot, each in its own square."""

    patient: str
    pair: Pair
    on_mri: Array
    on_section: Array
    interior: Mask


def read_matched_pairs(folder: Path) -> list[MatchedPair]:
    """From every `case.json` that has a `landmarks.csv` (`section,x,y,l,p,s,kind`) beside it."""
    matched = []
    for path in find_files(folder, "case.json"):
        if not path.with_name("landmarks.csv").exists():
            continue
        table = read_point_table(path.with_name("landmarks.csv"), ["section", "x", "y", "l", "p", "s", "kind"])
        names, kinds = (np.char.lower(table.texts(name)) for name in ("section", "kind"))
        section_xy, lps = table.points(["x", "y"]), table.points(["l", "p", "s"])
        inputs = read_inputs(read_case(path))
        for name, index, pair in stated_pairs(inputs):
            own = names == name.lower()
            if own.any() and pair.section.picture is not None:
                on_mri = apply_affine(
                    np.linalg.inv(pair.mri.to_frame), inputs.mri.stack.plane(index).from_lps(lps[own])
                )
                on_section = apply_affine(np.linalg.inv(pair.section.to_frame), section_xy[own])
                patient = path.parent.relative_to(folder.resolve()).as_posix()
                matched.append(MatchedPair(patient, pair, on_mri, on_section, kinds[own] == "interior"))
    if len({each.patient for each in matched}) < 2:
        raise InputError(f"{folder} holds fewer than two cases with a landmarks.csv outside validation folders.")
    return matched
