"""Reasons for review that concern the planes of a whole stack."""

from collections.abc import Sequence

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.histology.cutting.likeness import Specimen
from prosregnet.histology.cutting.search import Stacking, StackSearch
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.inputs.reading import CaseInputs
from prosregnet.results.histology_record import CuttingRecord
from prosregnet.results.reasons import SLICE_UNCONFIRMED, Reason, coded

_LEAST_SECTIONS = 3
_TRIED_DEG = 16 * np.array([[np.cos(angle), np.sin(angle)] for angle in np.arange(8) * np.pi / 4])
_CLEAR_LEAD, _GOOD_FIT = 12.0, -8.0
"""In log odds, of the stack and of each section. Sections that fit no plane well favour some slant by chance."""
_PLAY_MM = 3.0


def found_plane_reason() -> Reason:
    text = "Its plane was found, not stated. Check it, and state or confirm the planes."
    return Reason(code=SLICE_UNCONFIRMED, text=text)


def tilt_reasons(cutting: CuttingRecord) -> list[Reason]:
    if cutting.settled or cutting.tilt_interval_deg is None:
        return []
    low, high = cutting.tilt_interval_deg
    text = (
        f"The gland's shape does not settle the tilt, which may be from {low:.0f}° to {high:.0f}°. The planes lean "
        f"{cutting.tilt_deg:.0f}° from the MRI's slices. Set the tilt by hand if it is known."
    )
    return coded("tilt-unsettled", [text])


def slant_reasons(inputs: CaseInputs, orientations: Sequence[Orientation], centres_lps: Array) -> list[Reason]:
    """For sections that were put on the MRI's slices."""
    count = len(inputs.sections)
    if count < _LEAST_SECTIONS:
        return []
    stacking = Stacking(np.zeros(count), centres_lps, np.full(count, _PLAY_MM))
    search = StackSearch(inputs.mri, Specimen.of(inputs.sections, orientations), stacking)
    slanted = max(search.at(each).evidence for each in _TRIED_DEG)
    is_clear = slanted > count * _GOOD_FIT and slanted > search.at(np.zeros(2)).evidence + _CLEAR_LEAD
    text = (
        "The sections fit the gland clearly better at a slant than along the MRI's slices. "
        'Describe the blocks under "cutting", with "normal_lps": "auto".'
    )
    return coded("slanted", [text] if is_clear else [])
