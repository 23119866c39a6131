"""Following the slides' structure from coarse to fine, for as long as they share it."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.restain.fitting.bending import Sightings, fit_bend
from prosregnet.restain.matching.patches import SlidePair
from prosregnet.restain.matching.structure import SHIFTS, Likeness, compare

COARSEST_PX, FINEST_PX = 64, 1024
"""Levels are named by how many pixels across the tissue is."""
NODES_ACROSS = {64: 4, 128: 8, 256: 16, 512: 24, 1024: 36}
STIFFNESS = {64: 100.0, 128: 40.0, 256: 30.0, 512: 20.0, 1024: 20.0}
_CHANCE = {128: 3.3, 256: 3.5, 512: 6.0, 1024: 7.0}
"""The significance that unrelated slides reach on a level, by being fitted to the levels above it."""
_SHARED = 2.5
_BEYOND_CHANCE, _CONVINCING = 5.0, 7.0
_SHARPNESS = 12.0
"""Turns a correlation into a log-likelihood."""


@dataclass(frozen=True)
class Fit:
    transform: SlideTransform
    level: int = COARSEST_PX // 2
    """The last that was tried."""
    by_level: dict[int, float] = field(default_factory=dict)
    """Significance beyond chance. Each is taken before fitting to its level, so it could have said otherwise."""
    agreement: float = 0.0
    polarity: float = 1.0
    seen: Sightings = field(default_factory=Sightings.none)

    @property
    def significance(self) -> float:
        """Of the best level, or of two neighbours together."""
        values = list(self.by_level.values())
        return max(values + [sum(two) / 2**0.5 for two in pairwise(values)], default=0.0)

    @property
    def is_beyond_chance(self) -> bool:
        return self.significance >= _BEYOND_CHANCE

    @property
    def is_convincing(self) -> bool:
        return self.significance >= _CONVINCING

    @property
    def finest_shared(self) -> int:
        return max((level for level, value in self.by_level.items() if value >= _SHARED), default=2 * COARSEST_PX)


def as_given(pair: SlidePair, transform: SlideTransform) -> Fit:
    """Tested, and left as it is."""
    levels = {level: compare(pair, transform, pair.downsample_for(transform, level)) for level in (128, 256, 512)}
    return Fit(transform, 512, {level: each.significance - _CHANCE[level] for level, each in levels.items()})


def descended(pair: SlidePair, fit: Fit, level: int) -> Fit:
    """Down to `level`, unless the slides stop agreeing or run out of pixels before."""
    while fit.level < level and fit.by_level.get(fit.level, 0) >= (-1 if fit.level <= 128 else _SHARED):
        if fit.level > COARSEST_PX and pair.full_extent(fit.transform) < 1.2 * fit.level:
            break
        fit = _one_level_finer(pair, fit)
    return fit


def _one_level_finer(pair: SlidePair, fit: Fit) -> Fit:
    level = 2 * fit.level
    downsample = pair.downsample_for(fit.transform, level)
    likeness = compare(pair, fit.transform, downsample)
    fit = replace(fit, level=level)
    if level in _CHANCE:
        fit = replace(fit, by_level=fit.by_level | {level: likeness.significance - _CHANCE[level]})
    if len(likeness.centres) < 4 or fit.by_level.get(level, 0) < (-1 if level <= 128 else _SHARED):
        return fit
    transform, seen = _pulled(pair, fit.transform, likeness, fit.seen, level)
    if level <= 128:  # A guess can be further off than one comparison reaches.
        likeness = compare(pair, transform, downsample)
        if len(likeness.centres) >= 4:
            transform, seen = _pulled(pair, transform, likeness, fit.seen, level)
    if transform.stretch > 1.6 or not 0.7 < transform.scale / fit.transform.scale < 1.4:
        return replace(fit, by_level={level: -np.inf}, agreement=0.0)
    # Thumbnails only lead the way: their blur displaces edges between stains.
    seen = seen if level > COARSEST_PX else fit.seen
    return Fit(transform, level, fit.by_level, likeness.agreement, likeness.polarity, seen)


def _pulled(
    pair: SlidePair, start: SlideTransform, likeness: Likeness, earlier: Sightings, level: int
) -> tuple[SlideTransform, Sightings]:
    """Each cell weighs its shifts by how well they fit and by where the last smooth answer put it, in turns."""
    transform, expected = start, np.zeros_like(likeness.centres)
    for leeway_px in (3.0, 2.0, 1.5) if level > COARSEST_PX else (2.5, 1.5):
        seen = earlier + _sightings(start, likeness, expected, leeway_px)
        transform = fit_bend(transform.affine, seen, pair.extent(start), NODES_ACROSS[level], STIFFNESS[level])
        moved = transform.fixed_to_moving(likeness.centres) - start.fixed_to_moving(likeness.centres)
        expected = moved @ np.linalg.inv(start.affine[:2, :2]).T / likeness.downsample
    return transform, seen


def _sightings(transform: SlideTransform, likeness: Likeness, expected: Array, leeway_px: float) -> Sightings:
    logits = _SHARPNESS * likeness.correlations + (expected @ SHIFTS.T - (SHIFTS**2).sum(axis=1) / 2) / leeway_px**2
    chances = np.exp(logits - logits.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    shifts = chances @ SHIFTS
    squares = (chances @ (SHIFTS[:, :, None] * SHIFTS[:, None]).reshape(-1, 4)).reshape(-1, 2, 2)
    spreads = squares - shifts[:, :, None] * shifts[:, None] + 0.15 * np.eye(2)
    trust = np.clip((chances * likeness.correlations).sum(axis=1), 0.01, 1) / likeness.downsample**2
    on_moving = transform.fixed_to_moving(likeness.centres + shifts * likeness.downsample)
    return Sightings(likeness.centres, on_moving, trust[:, None, None] * np.linalg.inv(spreads))
