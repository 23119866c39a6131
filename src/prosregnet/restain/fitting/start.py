"""Picks, among the guesses, the start that the tissue's own structure bears out."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.restain.fitting.descent import COARSEST_PX, Fit, descended
from prosregnet.restain.matching.patches import SlidePair

_FINALISTS = 2
_COMPARED_PX = 256


@dataclass(frozen=True)
class Start:
    pair: SlidePair
    """The tissue that was fitted."""
    fit: Fit
    rival: Fit | None = None
    """The best fit that puts the same tissue somewhere else."""


def find_start(rounds: Iterable[tuple[SlidePair, list[Array]]]) -> Start | None:
    """The best of the guesses, after the first round that holds a convincing one. None if there is no guess."""
    tried: list[Start] = []
    for pair, matrices in rounds:
        ranked = [descended(pair, Fit(SlideTransform(matrix)), COARSEST_PX) for matrix in matrices]
        ranked.sort(key=lambda fit: -fit.agreement)
        distinct: list[Fit] = []
        for fit in ranked:
            if fit.agreement > 0.3 * ranked[0].agreement and not any(_are_alike(pair, fit, each) for each in distinct):
                distinct.append(fit)
        # A gland is nearly symmetric, so the best guess of the other handedness gets its chance too.
        mirror_images = [fit for fit in distinct if fit.transform.mirrored != distinct[0].transform.mirrored]
        finalists = {id(fit): fit for fit in distinct[:_FINALISTS] + mirror_images[:1]}
        tried += [Start(pair, settled(pair, fit)) for fit in finalists.values()]
        if any(start.fit.is_convincing for start in tried):
            break
    if not tried:
        return None
    best = max(tried, key=lambda start: start.fit.significance)
    rivals = [each.fit for each in tried if each.pair is best.pair and not _are_alike(best.pair, each.fit, best.fit)]
    return Start(best.pair, best.fit, max(rivals, key=lambda fit: fit.significance, default=None))


def settled(pair: SlidePair, fit: Fit) -> Fit:
    """Far enough down to tell a match from chance. A thin core or sparse cells show their structure only lower."""
    fit = descended(pair, fit, _COMPARED_PX)
    return fit if fit.is_convincing else descended(pair, fit, 2 * _COMPARED_PX)


def _are_alike(pair: SlidePair, first: Fit, second: Fit) -> bool:
    points = pair.fixed.tissue_points[::64]
    apart = np.linalg.norm(first.transform.fixed_to_moving(points) - second.transform.fixed_to_moving(points), axis=1)
    extent = pair.extent(first.transform) * first.transform.scale
    return first.transform.mirrored == second.transform.mirrored and bool(np.median(apart) < 0.06 * extent)
