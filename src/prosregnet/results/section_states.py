"""How a section stands with its reviewers, in the words that the report and Slicer both show."""

from dataclasses import dataclass
from typing import Literal

from prosregnet.results.histology import SectionResult

_MARKS = {"review": "⚠", "rejected": "✕", "accepted": "✓"}


@dataclass(frozen=True)
class SectionState:
    kind: Literal["empty", "plain", "review", "accepted", "rejected"]
    flag: str = ""
    """The warning that every view of it carries."""
    verdict: str = ""

    @property
    def mark(self) -> str:
        return _MARKS.get(self.kind, "")


def state_of(section: SectionResult | None) -> SectionState:
    """None stands for an MRI slice that has no section."""
    if section is None:
        return SectionState("empty")
    judged = section.verdict
    verdict = (judged.verdict or "").capitalize() + (" (out of date)" if judged.out_of_date else "")
    if section.rejected:
        return SectionState("rejected", "Rejected", verdict)
    if not section.record.side_confirmed:
        # Accepting a fit does not say which side is which.
        return SectionState("review", "Side unconfirmed", verdict)
    if judged.verdict and not judged.out_of_date:
        return SectionState("accepted", "", verdict)
    if section.record.review or judged.out_of_date:
        return SectionState("review", "Needs review", verdict)
    return SectionState("plain")


def figures_of(section: SectionResult) -> dict[str, float]:
    """How far the method trusts the section, where it says, and then its measures."""
    estimates = {"confidence": section.record.confidence, "expected_error_mm": section.record.expected_error_mm}
    return {key: value for key, value in estimates.items() if value is not None} | section.record.measures
