"""Whether two sections fit better on each other's levels, as when two slides have each other's labels."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from prosregnet.histology.placement.comparison import Comparer
from prosregnet.histology.placement.examination import Examined
from prosregnet.networks.arrays import fetched


class Exchange(NamedTuple):
    lead: float = -np.inf
    """The log odds for the exchange, from both sections."""
    partner: str = ""


def best_exchanges(sections: Sequence[Examined], comparer: Comparer) -> dict[Examined, Exchange]:
    """Neighbours are tried, since their fits are mostly known already, and of all other pairs the likeliest."""
    sections = sorted(sections, key=lambda each: each.cut.level.height_mm)
    pairs = [*pairwise(sections), *([_likeliest_far_pair(sections, comparer)] if len(sections) > 2 else [])]
    fits = comparer.compare((one.view, other.cut) for pair in pairs for one, other in (pair, pair[::-1]))
    best: dict[Examined, Exchange] = {}
    for pair, there, back in zip(pairs, fits[::2], fits[1::2], strict=True):
        lead = there.agreement + back.agreement - sum(each.fit.agreement for each in pair)
        for one, other in (pair, pair[::-1]):
            best[one] = max(best.get(one, Exchange()), Exchange(lead, other.view.section.id))
    return best


def _likeliest_far_pair(sections: Sequence[Examined], comparer: Comparer) -> tuple[Examined, Examined]:
    """By their boxes alone, which needs no fit."""
    views, cuts = (
        fetched(comparer.peculiarities(comparer.describe(shown), is_mri=is_mri)).reshape(len(sections), -1)
        for shown, is_mri in (([each.view for each in sections], False), ([each.cut for each in sections], True))
    )
    likeness = views @ cuts.T / (np.outer(*(np.linalg.norm(each, axis=1) for each in (views, cuts))) + 1e-9)
    gains = likeness - likeness.diagonal()[:, None]
    firsts, seconds = np.triu_indices(len(sections), 2)
    chosen = (gains + gains.T)[firsts, seconds].argmax()
    return sections[firsts[chosen]], sections[seconds[chosen]]
