"""Each section's slice and orientation."""

from dataclasses import dataclass

from prosregnet.errors import InputError
from prosregnet.histology.inputs import CaseInputs
from prosregnet.histology.preparation import Orientation, Pair, prepare_section, prepare_slice


@dataclass(frozen=True, eq=False)
class Placement:
    index: int
    orientation: Orientation
    pair: Pair
    estimated: list[str]
    flip_confidence: float | None
    review: list[str]


def place_sections(inputs: CaseInputs, device: str = "auto") -> list[Placement]:
    placements = []
    for section, index in zip(inputs.sections, inputs.stated_slices, strict=True):
        entry = section.entry
        if index is None or entry.flip is None or entry.rotation_deg is None:
            raise InputError(f"section {section.id}: give its mri_slice, flip and rotation_deg.")
        orientation = Orientation(entry.flip, entry.rotation_deg)
        pair = Pair(prepare_section(section, orientation), prepare_slice(inputs.mri, index))
        review = [] if entry.side_confirmed else ["No one has confirmed which side is the patient's right."]
        placements.append(Placement(index, orientation, pair, [], None, review))
    return placements
