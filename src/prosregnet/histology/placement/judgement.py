"""Whether a case holds a mistake, and which: a regression learned from made mistakes, pooled over its sections."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel
from scipy.special import expit, logsumexp, softmax

from prosregnet.geometry.affine import Array
from prosregnet.histology.placement.examination import Examined
from prosregnet.results import reasons

# A patient's sections are good or poor together, so each further one says less than the first.
_SHARED = 0.25
_MOST_LEAD, _MOST_TURN_DEG, _PLAIN_COMPASS_LEAD = 10.0, 30.0, 0.7
# Outlines that meet with less strain and misfit than usual are no sign that a section is right.
_LEAST_QUALITIES = (-1, -1, 3.0, -7.4)
# The lead of other levels where there are none, which is about what it is in a sound case.
_NO_RIVAL_LEAD = -5.0


class Cause(StrEnum):
    """Each is the code of its reason for review."""

    MIRRORED = reasons.MIRRORED
    MISMATCH = "mismatch"
    WRONG_SLICE = "wrong-slice"
    TURN = "turn"
    MISSING_PART = "missing-part"
    WRONG_OUTLINE = "wrong-outline"


@dataclass(frozen=True)
class Opinion:
    """Of one section."""

    causes: dict[Cause, float]
    """The probability of each."""
    of_whole_case: bool
    """Whether a mistake would more likely be common to all the sections."""

    @property
    def soundness(self) -> float:
        return max(0.0, 1 - sum(self.causes.values()))

    def without(self, ruled_out: Cause) -> "Opinion":
        rest = max(1 - self.causes[ruled_out], 1e-12)
        causes = {cause: probability / rest for cause, probability in self.causes.items() if cause != ruled_out}
        return Opinion(causes, self.of_whole_case)


class Rival(NamedTuple):
    """Another way to place some sections, with their mean lead and kinship there."""

    name: str = ""
    lead: float = _NO_RIVAL_LEAD
    kinship: float = 0.0


def best_rival(sections: Sequence[Examined]) -> Rival:
    """The other placing that these sections fit best. Most must have a level in it."""
    rivals = []
    for name in dict.fromkeys(name for each in sections for name in each.elsewhere):
        fits = [(each.fit, each.elsewhere[name][1]) for each in sections if name in each.elsewhere]
        moved = [(own, other) for own, other in fits if other is not own]
        if 2 * len(moved) > len(sections):
            leads = np.clip([other.agreement - own.agreement for own, other in moved], -_MOST_LEAD, _MOST_LEAD)
            rivals.append(Rival(name, float(leads.mean()), float(np.mean([other.kinship for _, other in moved]))))
    return max(rivals, key=lambda each: each.lead, default=Rival())


def signs_of(sections: Sequence[Examined]) -> Array:
    """What the regression sees of sections that may share one mistake.

    Their proportions are left out, since the training pictures had been stretched to squares.
    """
    rows = [
        [
            *np.maximum(each.fit.qualities, _LEAST_QUALITIES),
            each.fit.kinship,
            each.mirrored.kinship,
            np.clip(each.mirrored.score - each.fit.score, -_MOST_LEAD, _MOST_LEAD),
            min(each.compass_lead, _PLAIN_COMPASS_LEAD),
            min(abs(each.correction_deg), _MOST_TURN_DEG),
            max(each.extent.missing_gain, 0),
            max(each.extent.surplus_gain, 0),
        ]
        for each in sections
    ]
    _, lead, kinship = best_rival(sections)
    return np.array([*np.mean(rows, axis=0), max(lead, _NO_RIVAL_LEAD), max(lead, 0), kinship, 1])


def independent_sections(count: int) -> float:
    return count / (1 + _SHARED * (count - 1))


class Judgement(BaseModel):
    weights: list[list[float]]
    """For each cause, those of the signs. Their sum is the log of how much likelier one section's signs are by it."""
    case_odds: float
    """The log of the prior odds of each cause, for all of a case's sections at once."""
    section_odds: list[float]
    """The same, cause by cause, for a section on its own."""
    least_stranger_odds: float = -1.5
    """Another patient's sections are the worst mistake, and must not go unnamed because others use up the alarms."""

    def opinions(self, case: Sequence[Examined]) -> list[Opinion | None]:
        """There is none of a section without a picture."""
        pictured = [each for each in case if each.has_picture]
        if not pictured:
            return [None] * len(case)
        opinions = iter(self.opinions_from(signs_of(pictured), np.array([signs_of([each]) for each in pictured])))
        return [next(opinions) if each.has_picture else None for each in case]

    def opinions_from(self, of_case: Array, of_sections: Array) -> list[Opinion]:
        """Either one mistake is common to all the sections, or each is sound or mistaken on its own."""
        weights = np.array(self.weights)
        odds = [max(self.case_odds, self.least_stranger_odds if each == Cause.MISMATCH else -np.inf) for each in Cause]
        common = odds + independent_sections(len(of_sections)) * weights @ of_case
        single = np.pad(np.array(self.section_odds) + of_sections @ weights.T, ((0, 0), (0, 1)))
        share_common = expit(logsumexp(common) - logsumexp(single, axis=1).sum())
        alone = (1 - share_common) * softmax(single, axis=1)[:, :-1]
        causes = share_common * softmax(common) + alone
        return [
            Opinion(dict(zip(Cause, row.tolist(), strict=True)), len(causes) > 1 and share_common > own.sum())
            for row, own in zip(causes, alone, strict=True)
        ]
