"""Where each fragment lies, and how it is turned, in a section that has been placed."""

from dataclasses import dataclass

import numpy as np

from prosregnet.geometry.affine import apply_affine
from prosregnet.histology.assembly.composing import Assembly
from prosregnet.histology.assembly.layouts import SPANS_DEG, position_towards
from prosregnet.histology.case.model import Position
from prosregnet.histology.inputs.preparation import Orientation


@dataclass(frozen=True, eq=False)
class LaidFragment:
    id: str
    position: Position
    orientation: Orientation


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
        laid.append(LaidFragment(fragment.id, position_towards(towards, span_deg), orientation))
    return laid
