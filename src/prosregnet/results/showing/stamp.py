"""What every exported file says of the result that it came from, so that doubt travels with the data."""

from pydantic import BaseModel

from prosregnet.results.histology import HistologyResult, SectionResult
from prosregnet.results.reasons import State


class Stamp(BaseModel):
    case: str
    mri_checksum: str
    """Tells two patients with one id apart."""
    state: State
    review: list[str]
    side_confirmed: bool
    rejected_sections: list[str]


def stamp_of(result: HistologyResult, *sections: SectionResult) -> Stamp:
    """With `sections`, the side is theirs alone."""
    record = result.record
    return Stamp(
        case=record.id,
        mri_checksum=record.mri_checksum,
        state=record.state,
        review=record.review,
        side_confirmed=all(each.side_is_certain for each in sections or result.kept_sections),
        rejected_sections=record.rejected,
    )
