"""Which side is which, for a case as a whole: neighbouring sections share what makes a gland lopsided."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from pydantic import BaseModel

from prosregnet.geometry.affine import Array
from prosregnet.histology.methods.fitting.textures import correlation
from prosregnet.histology.placement.comparison import Comparer, Cut
from prosregnet.histology.placement.orientation import Stance

_NEIGHBOURS_WITHIN_MM = 12.0


@dataclass(frozen=True)
class SideSigns:
    """Of a case's sections from apex to base. Each sign speaks for a stance's first side against its other."""

    own: Array
    """A row for each section: the lead in score and in kinship on its level, and in score on the levels beside it."""
    has_picture: Array
    accord: Array
    """For each two neighbours, how much more alike they are with the same sides than with opposite ones."""


class SideWeights(BaseModel):
    own: list[float]
    accord: float

    def own_log_odds(self, signs: SideSigns) -> Array:
        """For each section's first side, by the MRI alone."""
        return np.where(signs.has_picture, signs.own @ self.own, signs.own[:, 0])

    def log_odds(self, signs: SideSigns, known: Array) -> Array:
        """For each section's first side. `known` is log odds from elsewhere, which count only for its neighbours."""
        fields, couplings = self.own_log_odds(signs), self.accord * signs.accord
        from_apex = _messages(fields + known, couplings)
        from_base = _messages((fields + known)[::-1], couplings[::-1])[::-1]
        odds: Array = fields + from_apex + from_base
        return odds


def side_signs(
    stances: Sequence[Stance], cuts: Sequence[Cut], beside: Sequence[Sequence[Cut]], comparer: Comparer
) -> SideSigns:
    rows = []
    for stance, cut, others in zip(stances, cuts, beside, strict=True):
        (first, other), *near = (stance.fits(each, comparer) for each in (cut, *others))
        rows.append([first.score - other.score, first.kinship - other.kinship, sum(a.score - b.score for a, b in near)])
    looks = [comparer.peculiarities(comparer.describe(each.views), is_mri=False) for each in stances]
    accord = [
        float((correlation(lower, upper) - correlation(lower, upper[[1, 0]])).sum())
        * (abs(one.level.height_mm - next_one.level.height_mm) <= _NEIGHBOURS_WITHIN_MM)
        for (lower, upper), (one, next_one) in zip(pairwise(looks), pairwise(cuts), strict=True)
    ]
    return SideSigns(np.array(rows), np.array([each.has_picture for each in stances]), np.array(accord))


def _messages(fields: Array, couplings: Array) -> Array:
    """The log odds that each link of a chain gets from all the links before it."""
    messages = np.zeros(len(fields))
    for link, coupling in enumerate(couplings):
        belief = fields[link] + messages[link]
        messages[link + 1] = np.logaddexp(belief + coupling, 0) - np.logaddexp(belief, coupling)
    return messages
