"""From an assembled section's result to one for each of its fragments."""

from dataclasses import dataclass

import numpy as np

from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.histology.assembly.composing import Assembly
from prosregnet.histology.assembly.layouts import SPANS_DEG, position_towards
from prosregnet.histology.case.model import Position
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.inputs.sections import SectionInputs


@dataclass(frozen=True, eq=False)
class LaidFragment:
    inputs: SectionInputs
    position: Position
    orientation: Orientation
    section_to_fragment: Array


def laid_fragments(assembly: Assembly, whole: Orientation) -> list[LaidFragment]:
    """As they lie once the assembled section is itself turned upright."""
    laid = []
    for fragment, position, to_section in zip(
        assembly.fragments, assembly.positions, assembly.fragment_to_section, strict=True
    ):
        start_deg, span_deg = SPANS_DEG[position]
        middle = np.radians(start_deg + span_deg / 2)
        towards = apply_affine(whole.section_to_upright, [np.cos(middle), np.sin(middle)])
        orientation = Orientation.nearest(whole.section_to_upright @ to_section)
        laid.append(LaidFragment(fragment, position_towards(towards, span_deg), orientation, np.linalg.inv(to_section)))
    return laid
