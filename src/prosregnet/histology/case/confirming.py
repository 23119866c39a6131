"""A case with a result's estimates stated."""

from prosregnet.histology.case.model import Case, Picture
from prosregnet.results.histology_record import HistologyRecord, SectionRecord
from prosregnet.results.verdicts import Verdict, Verdicts


def confirmed_case(case: Case, record: HistologyRecord, verdicts: Verdicts) -> tuple[Case, list[str], list[str]]:
    """The case, a line for each picture whose estimates it now states, and one for each section left as it was."""
    case = case.model_copy(deep=True)
    found = {section.id: section for section in record.sections}
    stated, left = [], []
    for number, (name, section) in enumerate(zip(case.section_ids, case.sections, strict=True)):
        pictures = [(found[each], picture, verdicts.of(each)) for each, picture in case.pictures_of(number)]
        if any(verdict.verdict == "rejected" for *_, verdict in pictures):
            left.append(f"{name}: it was rejected, so its estimates stay open")
            continue
        first = pictures[0][0]
        if case.cutting:
            section.mri_slice, section.mri_position_lps = None, first.mri_position_lps
        elif section.mri_position_lps is None:
            section.mri_slice = first.mri_slice
        section.side_confirmed = section.slice_confirmed = True
        stated += [_state(estimate, picture, verdict) for estimate, picture, verdict in pictures]
    return case, stated, left


def _state(estimate: SectionRecord, picture: Picture, verdict: Verdict) -> str:
    # A verdict from before the latest registration may have been about the other side.
    is_mirrored = verdict.side == "wrong" and not verdict.out_of_date
    picture.flip = estimate.flip != is_mirrored
    picture.rotation_deg = round(-estimate.rotation_deg % 360 if is_mirrored else estimate.rotation_deg, 1)
    flip = "flipped" if picture.flip else "not flipped"
    note = ", mirrored because its side was marked as wrong" if is_mirrored else ""
    return f"{estimate.id}: slice {estimate.mri_slice}, {flip}, turned {picture.rotation_deg:g}°{note}"
