"""Placing a case as one stack of sections, whether they lie on the MRI's slices or were cut in blocks."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from prosregnet.histology.cutting.doubts import found_plane_reason, slant_reasons, tilt_reasons
from prosregnet.histology.inputs.reading import CaseInputs
from prosregnet.histology.placement.placement import Placement, placed_as_stated, states_everything
from prosregnet.progress import Progress, portion, silent
from prosregnet.results.reasons import SLICE_UNCONFIRMED, Reason


@dataclass(frozen=True, eq=False)
class PlacedCase:
    inputs: CaseInputs
    placements: list[Placement]

    def reasons(self) -> list[Reason]:
        """Those that concern the stack as a whole."""
        if self.inputs.blocks:
            return tilt_reasons(self.inputs.blocks.record)
        centres_lps = np.array([each.centre_lps for each in self.placements])
        return slant_reasons(self.inputs, [each.orientation for each in self.placements], centres_lps)


def place_case(
    inputs: CaseInputs,
    device: str = "auto",
    progress: Progress = silent,
    weights: Path | None = None,
    *,
    examine_stated: bool = True,
) -> PlacedCase:
    """Without `examine_stated`, a case that states everything is taken at its word, and no network is loaded."""

    def place(inputs: CaseInputs, progress: Progress) -> list[Placement]:
        if not examine_stated and states_everything(inputs):
            return placed_as_stated(inputs)
        from prosregnet.histology.placement.placing import place_sections

        return place_sections(inputs, device, progress, weights)

    placements = place(inputs, portion(progress, 0, 0.6))
    orientations = [each.orientation for each in placements]
    if inputs.blocks is None:
        return PlacedCase(inputs, placements)
    if inputs.blocks.record.found and orientations != inputs.stated_orientations:
        progress(0.6, "Finding the planes with the sections upright")
        inputs = inputs.cut_into_blocks(orientations)
        placements = place(inputs, portion(progress, 0.7, 1))
    assert inputs.blocks is not None
    for number, placement in enumerate(placements):
        if inputs.blocks.is_found[number] or not inputs.sections[number].entry.slice_confirmed:
            reasons = [each for each in placement.reasons if each.code != SLICE_UNCONFIRMED]
            estimated = ["mri_slice"] * inputs.blocks.is_found[number] + placement.estimated
            placements[number] = replace(placement, reasons=[*reasons, found_plane_reason()], estimated=estimated)
    return PlacedCase(inputs, placements)
