"""A case with a result's estimates stated."""

from typing import cast

from prosregnet.histology.case.model import Case, Fragment, Picture, Position
from prosregnet.results.histology_record import HistologyRecord, SectionRecord
from prosregnet.results.verdicts import Verdicts

_OTHER_SIDE = {"right": "left", "left": "right"}


def confirmed_case(case: Case, record: HistologyRecord, verdicts: Verdicts) -> tuple[Case, list[str], list[str]]:
    """The case, a line for each picture whose estimates it now states, and one for each section left as it was."""
    case = case.model_copy(deep=True)
    found = {section.id: section for section in record.sections}
    stated, left = [], []
    if case.cutting and record.cutting and case.cutting.normal_lps == "auto":
        case.cutting.normal_lps = record.cutting.normal_lps
    for number, (name, section) in enumerate(zip(case.section_ids, case.sections, strict=True)):
        pictures = [(found[each], picture, verdicts.of(each)) for each, picture in case.pictures_of(number)]
        if any(verdict.verdict == "rejected" for *_, verdict in pictures):
            left.append(f"{name}: it was rejected, so its estimates stay open")
            continue
        # It may have been about the other side, or about this one.
        if any(verdict.side == "wrong" and verdict.out_of_date for *_, verdict in pictures):
            left.append(f"{name}: its side was marked as wrong before the latest registration, so judge it again")
            continue
        first = pictures[0][0]
        if case.cutting:
            section.mri_slice, section.mri_position_lps = None, first.mri_position_lps
        elif section.mri_position_lps is None:
            section.mri_slice = first.mri_slice
        section.side_confirmed = section.slice_confirmed = True
        # The fragments of a section are mirrored together.
        is_mirrored = any(verdict.side == "wrong" for *_, verdict in pictures)
        stated += [_state(estimate, picture, is_mirrored) for estimate, picture, _ in pictures]
    return case, stated, left


def _state(estimate: SectionRecord, picture: Picture, is_mirrored: bool) -> str:
    picture.flip = estimate.flip != is_mirrored
    picture.rotation_deg = round(-estimate.rotation_deg % 360 if is_mirrored else estimate.rotation_deg, 1)
    if isinstance(picture, Fragment) and estimate.position:
        position = estimate.position
        picture.position = cast(
            Position, "-".join(_OTHER_SIDE.get(w, w) for w in position.split("-")) if is_mirrored else position
        )
        if is_mirrored and picture.centre_mm:
            picture.centre_mm = -picture.centre_mm[0], picture.centre_mm[1]
    flip = "flipped" if picture.flip else "not flipped"
    note = ", mirrored because its side was marked as wrong" if is_mirrored else ""
    return f"{estimate.id}: slice {estimate.mri_slice}, {flip}, turned {picture.rotation_deg:g}°{note}"
