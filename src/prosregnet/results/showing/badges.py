"""How a section stands with its reviewers, in the words that the report and Slicer both show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from prosregnet.results.histology import SectionResult
from prosregnet.results.reasons import SIDE_UNCONFIRMED, State

_MARKS = {"review": "⚠", "rejected": "✕", "accepted": "✓"}


@dataclass(frozen=True)
class Badge:
    kind: Literal["empty", "plain", "review", "accepted", "rejected"]
    flag: str = ""
    """The warning that every view of it carries."""
    verdict: str = ""

    @property
    def mark(self) -> str:
        return _MARKS.get(self.kind, "")


def badge_of(section: SectionResult | None) -> Badge:
    """None stands for an MRI slice that has no section."""
    if section is None:
        return Badge("empty")
    judged = section.verdict
    verdict = ("Wrong side" if judged.side == "wrong" else (judged.verdict or "").capitalize()) + (
        " (out of date)" if judged.out_of_date else ""
    )
    if section.rejected:
        return Badge("rejected", "Wrong side" if judged.side == "wrong" else "Rejected", verdict)
    if any(reason.code == SIDE_UNCONFIRMED for reason in section.reasons):
        return Badge("review", "Side unconfirmed", verdict)
    if section.state == State.NEEDS_REVIEW:
        return Badge("review", "Needs review", verdict)
    return Badge("accepted" if section.state == State.ACCEPTED else "plain", "", verdict)


def badge_of_all(sections: Sequence[SectionResult]) -> Badge:
    """That of the most doubtful of the sections on one level."""
    order = ("rejected", "review", "plain", "accepted")
    return min(map(badge_of, sections), key=lambda badge: order.index(badge.kind), default=badge_of(None))


def figures_of(section: SectionResult) -> dict[str, float]:
    """How far the method trusts the section, where it says, and then its measures."""
    estimates = {"confidence": section.record.confidence, "expected_error_mm": section.record.expected_error_mm}
    return {key: value for key, value in estimates.items() if value is not None} | section.record.measures
