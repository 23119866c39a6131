"""Reasons for review, and the state that a result is in."""

from collections.abc import Iterable
from enum import StrEnum

from pydantic import BaseModel

SIDE_UNCONFIRMED, SLICE_UNCONFIRMED, MIRRORED = "side-unconfirmed", "slice-unconfirmed", "mirrored"
AGAINST_INK = "against-ink"
SIDE_CODES = (SIDE_UNCONFIRMED, AGAINST_INK, MIRRORED)


class Reason(BaseModel, frozen=True):
    code: str
    """Names the kind of doubt, for programs."""
    text: str
    """Shown on pages and in exports, so it never holds a path or a DICOM field."""
    section: str | None = None

    def __str__(self) -> str:
        return f"{self.section}: {self.text}" if self.section else self.text


def coded(code: str, sentences: Iterable[str]) -> list[Reason]:
    return [Reason(code=code, text=text) for text in sentences]


def gathered(reasons: Iterable[Reason]) -> list[str]:
    """Each sentence once, after all the sections that it concerns."""
    sections: dict[str, list[str]] = {}
    for reason in reasons:
        sections.setdefault(reason.text, []).extend([reason.section] if reason.section else [])
    return [f"{', '.join(names)}: {text}" if names else text for text, names in sections.items()]


class State(StrEnum):
    NEEDS_REVIEW = "needs review"
    PASSED = "passed"
    NOT_VERIFIED = "not verified"
    """No doubt is open, but nothing has measured the result either."""
    ACCEPTED = "accepted"
    PARTLY_REJECTED = "partly rejected"
    REJECTED = "rejected"

    @property
    def is_usable(self) -> bool:
        """Whether anything is left to use, and no doubt about it is open."""
        return self not in (State.NEEDS_REVIEW, State.REJECTED)


def state_of(
    open_reasons: Iterable[Reason], *, parts: int = 1, accepted: int = 0, rejected: int = 0, unverified: int = 0
) -> State:
    """Of a result or of one section. The counts are of its parts, and `unverified` of those that nobody has judged."""
    if any(open_reasons):
        return State.NEEDS_REVIEW
    if unverified:
        return State.NOT_VERIFIED
    if rejected:
        return State.REJECTED if rejected == parts else State.PARTLY_REJECTED
    return State.ACCEPTED if accepted == parts else State.PASSED
