"""`result.json` of a histology result."""

from statistics import fmean
from typing import Annotated

from pydantic import AfterValidator, BaseModel

from prosregnet.io.file_names import safe_stem
from prosregnet.io.volumes.sources import VolumeSource
from prosregnet.results.folder import ResultRecord
from prosregnet.results.verdicts import Verdicts


def _inside_folder(name: str) -> str:
    if safe_stem(name) != name:
        raise ValueError("a section's id names its files")
    return name


class SectionRecord(BaseModel):
    id: Annotated[str, AfterValidator(_inside_folder)]
    mri_slice: int
    mri_position_lps: tuple[float, float, float]
    plane_to_lps: list[list[float]]
    flip: bool
    rotation_deg: float
    side_confirmed: bool
    slice_confirmed: bool
    estimated: list[str] = []
    """Which of `mri_slice`, `flip` and `rotation_deg` the case left out."""
    flip_confidence: float | None = None
    """The estimated probability that `flip` is right, whoever chose it."""
    size: tuple[int, int]
    pixel_size_um: float | None = None
    """None where none is stated, or the stated one is not believed."""
    stated_pixel_size_um: float | None = None
    corrections: int = 0
    confidence: float | None = None
    """The expected share of the gland that lands within 3 mm of its true place."""
    expected_error_mm: float | None = None
    measures: dict[str, float] = {}
    review: list[str] = []


class HistologyRecord(ResultRecord):
    kind: str = "histology"
    id: str
    mri: VolumeSource
    mri_checksum: str
    labels: list[str]
    classes: dict[str, str | None] = {}
    """The role of each label that came from a class."""
    mri_labels: list[str] = []
    mri_series: dict[str, str] = {}
    """The units of each further series, or an empty string."""
    case_review: list[str] = []
    """The part of `review` that is not about one section."""
    sections: list[SectionRecord]
    rejected: list[str] = []
    """The sections that the labels and measures leave out."""

    def summarise(self, verdicts: Verdicts) -> None:
        """Set the case's measures and reasons for review from the sections that are not rejected."""
        self.rejected = [section.id for section in self.sections if verdicts.rejects(section.id)]
        kept = [section for section in self.sections if not verdicts.rejects(section.id)]
        names = dict.fromkeys(name for section in kept for name in section.measures)
        self.measures = {name: fmean(each.measures[name] for each in kept if name in each.measures) for name in names}
        self.review = [*self.case_review, *(f"{each.id}: {reason}" for each in kept for reason in each.review)]
        self.review += [
            f"{section.id}: It was rejected before this registration, and stays out of the labels until judged again."
            for section in self.sections
            if verdicts.rejects(section.id) and verdicts.of(section.id).out_of_date
        ]
