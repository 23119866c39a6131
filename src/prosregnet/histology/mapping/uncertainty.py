"""How far to trust a registration."""

import math
from collections.abc import Iterable

from prosregnet.results.reasons import SIDE_UNCONFIRMED, SLICE_UNCONFIRMED, Reason

CLOSE_ENOUGH_MM = 3.0
# About the error of sections that lie two slices off, which stands for any mistake.
_ASTRAY_MM = 7.0
_MOST_SOUNDNESS_IN_DOUBT = 0.4
# These ask for a person's word, or question what was drawn. Every other reason questions where the tissue lies.
_NOT_ABOUT_THE_FIT = (
    SIDE_UNCONFIRMED,
    SLICE_UNCONFIRMED,
    "missed-cancer",
    "misplaced-cancer",
    "other-pixels",
    "pen-outline",
    "stain",
)


def soundness_with(reasons: Iterable[Reason], judged: float) -> float:
    """The judgement's probability that nothing is wrong, held down where another check doubts the fit."""
    in_doubt = any(each.code not in _NOT_ABOUT_THE_FIT for each in reasons)
    return min(judged, _MOST_SOUNDNESS_IN_DOUBT) if in_doubt else judged


def confidence_and_error(sound_error_mm: float, soundness: float) -> tuple[float, float]:
    """The expected share of the gland within CLOSE_ENOUGH_MM of its true place, and the typical error.

    `sound_error_mm` is the mean error of a sound registration, and `soundness` is the probability that this is one.
    """
    # A distance with this mean, from errors that are normal in the plane, has a Rayleigh distribution.
    close = 1 - math.exp(-math.pi / 4 * (CLOSE_ENOUGH_MM / sound_error_mm) ** 2)
    # The judgement is wary on purpose, so a slight doubt says little about the typical error.
    return soundness * close, sound_error_mm + (1 - soundness) ** 2 * max(_ASTRAY_MM - sound_error_mm, 0)
