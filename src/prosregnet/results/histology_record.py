"""`result.json` of a histology result."""

import hashlib
from statistics import fmean
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, computed_field

from prosregnet.io.file_names import safe_stem
from prosregnet.io.volumes.sources import VolumeSource
from prosregnet.results.folder import ResultRecord
from prosregnet.results.reasons import AGAINST_INK, SIDE_CODES, SIDE_UNCONFIRMED, Reason, State, state_of
from prosregnet.results.rule import OverlapRule
from prosregnet.results.verdicts import Verdict, Verdicts


def _inside_folder(name: str) -> str:
    if safe_stem(name) != name:
        raise ValueError("a section's id names its files")
    return name


class StainRecord(BaseModel):
    """A further slide of a section."""

    name: str
    """Fit for a screen: never a file's name."""
    aligned: bool
    size: tuple[int, int]
    reasons: list[Reason] = []
    """The section has them too."""


class SectionRecord(BaseModel):
    id: Annotated[str, AfterValidator(_inside_folder)]
    section: str | None = None
    """For a fragment, the id of the section that it is part of."""
    position: str | None = None
    block: int | None = None
    mri_slice: int
    """The stored slice nearest to the middle of the section."""
    mri_position_lps: tuple[float, float, float]
    plane_to_lps: list[list[float]]
    thickness_mm: float
    assessed: bool
    """Whether a pathologist looked for cancer in it. Only then does tissue without an outline count as benign."""
    flip: bool
    rotation_deg: float
    side_confirmed: bool
    slice_confirmed: bool
    examined: bool = True
    """Whether the checks bear out its side, turn and slice. They need its picture and a given gland."""
    estimated: list[str] = []
    """Which of `mri_slice`, `flip` and `rotation_deg` the case left out. A stated rotation that was refined counts."""
    flip_confidence: float | None = None
    """The estimated probability that `flip` is right, whoever chose it."""
    size: tuple[int, int]
    pixel_size_um: float | None = None
    """None where none is stated, or the stated one is not believed."""
    stated_pixel_size_um: float | None = None
    stains: list[StainRecord] = []
    corrections: int = 0
    confidence: float | None = None
    """The expected share of the gland that lands within 3 mm of its true place."""
    expected_error_mm: float | None = None
    measures: dict[str, float] = {}
    reasons: list[Reason] = []
    """All that its registration gave, whatever people have said since."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def review(self) -> list[str]:
        return [reason.text for reason in self.reasons]

    def open_reasons(self, verdict: Verdict) -> list[Reason]:
        if verdict.rejects:
            text = "It was rejected before this registration, and stays out of the labels until judged again."
            return [Reason(code="earlier-rejection", text=text, section=self.id)] if verdict.out_of_date else []
        if verdict.out_of_date:
            return self.reasons
        # Accepting a fit does not say which side is which.
        standing = [
            each for each in self.reasons if each.code in (SIDE_UNCONFIRMED, AGAINST_INK) or not verdict.accepts
        ]
        return [each for each in standing if not (verdict.side == "confirmed" and each.code in SIDE_CODES)]

    def state_with(self, verdict: Verdict, open_reasons: list[Reason]) -> State:
        unverified = not (self.examined or verdict.accepts or verdict.rejects)
        return state_of(open_reasons, accepted=verdict.accepts, rejected=verdict.rejects, unverified=unverified)


class CuttingRecord(BaseModel):
    block_mm: float
    normal_lps: tuple[float, float, float]
    tilt_deg: float
    """From the MRI's slices."""
    found: bool
    """Whether the tilt or any section's height is an estimate."""
    tilt_interval_deg: tuple[float, float] | None = None
    """Holds the true tilt nine times in ten. None where the tilt was stated."""
    settled: bool = True
    shrinkage: float | None = None
    """The share of its width that the specimen lost, where planes were found and the slides state their scale."""


class HistologyRecord(ResultRecord):
    kind: str = "histology"
    id: str
    mri: VolumeSource
    mri_checksum: str
    case: dict[str, Any] | None = None
    """As it was registered, with absolute paths."""
    labels: list[str]
    classes: dict[str, str | None] = {}
    """The role of each label that came from a class."""
    mri_labels: list[str] = []
    mri_lesions: dict[str, int | None] = {}
    """Those of `mri_labels` that are lesions, each with its PI-RADS score. The label `cancer` is their union."""
    gland_source: Literal["given", "found"] = "given"
    mri_series: dict[str, str] = {}
    """The units of each further series, or an empty string."""
    case_reasons: list[Reason] = []
    """Those that are not about one section. Accepting every section that is kept withdraws them."""
    cutting: CuttingRecord | None = None
    sections: list[SectionRecord]
    """Whole sections and fragments."""
    rule: OverlapRule = OverlapRule()
    """By which every report, table and study matches its foci with the MRI's lesions."""
    rejected: list[str] = []
    """The sections that the labels and measures leave out."""
    accepted: list[str] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def case_review(self) -> list[str]:
        return [reason.text for reason in self.reasons if reason.section is None]

    @property
    def why_not_verified(self) -> str:
        """And what to do about it, where that is the result's state."""
        if self.gland_source == "found":
            cause = "A network outlined the gland, and on such an outline the checks seldom notice a wrong slice."
        elif all(each.flip_confidence is None for each in self.sections):
            cause = "This method does not check sides, turns or slices."
        elif all(f"{each.id}.image" in self.inputs for each in self.sections):
            cause = "Some sections fit somewhat better on other slices, so the checks do not bear out the stated ones."
        else:
            cause = "On a section without a picture, the checks seldom notice a wrong slice."
        return f"{cause} Compare each section with its MRI, and accept those that match."

    @property
    def registration_id(self) -> str:
        """Differs for each registration, of this case or another, and survives verdicts and a move."""
        return hashlib.sha256(repr((self.id, self.mri_checksum, self.timings_s)).encode()).hexdigest()[:16]

    def _judged(self) -> dict[str, int]:
        counts = {"parts": len(self.sections), "accepted": len(self.accepted), "rejected": len(self.rejected)}
        judged = {*self.accepted, *self.rejected}
        return counts | {"unverified": sum(not each.examined and each.id not in judged for each in self.sections)}

    def summarise(self, verdicts: Verdicts) -> None:
        """Set the case's measures and open reasons from the sections and what people made of them."""
        self.rejected = [section.id for section in self.sections if verdicts.rejects(section.id)]
        kept = [section for section in self.sections if not verdicts.rejects(section.id)]
        names = dict.fromkeys(name for section in kept for name in section.measures)
        self.measures = {name: fmean(each.measures[name] for each in kept if name in each.measures) for name in names}
        self.accepted = [section.id for section in kept if verdicts.of(section.id).accepts]
        self.reasons = list(self.case_reasons) if len(self.accepted) < len(kept) else []
        self.reasons += [reason for each in self.sections for reason in each.open_reasons(verdicts.of(each.id))]
