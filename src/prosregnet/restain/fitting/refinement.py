"""From an affine that fits the overview to one that fits at full resolution, patch by patch."""

import numpy as np

from prosregnet.geometry.affine import apply_affine
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.restain.fitting.descent import Fit
from prosregnet.restain.matching.consensus import fit_correction, regress_across_levels
from prosregnet.restain.matching.matchers import MATCHERS, Matcher, match_shift
from prosregnet.restain.matching.patches import PatchMatches, SlidePair

_TOP_LEVEL_EXTENTS_PX = (384, 768, 1536)
_FLAT_ENOUGH = 0.004
"""Of the tissue's extent. Where the bend is larger, patches would draw the affine to one part of the tissue."""


def refined_affine(pair: SlidePair, fit: Fit, matcher: str) -> SlideTransform:
    transform, bend = SlideTransform(fit.transform.affine), fit.transform.field
    bend_px = np.median(np.linalg.norm(bend.at(pair.fixed.tissue_points[::16]), axis=1)) if bend else 0
    if bend_px > (flat_px := _FLAT_ENOUGH * pair.extent(transform)):
        # Unless the bend only answers to tissue that the slides do not share, and the rest is flat.
        matches = match_level(pair, transform, pair.downsample_for(transform, 384), match_shift)
        distinct = matches.where(matches.is_distinct)
        if len(distinct) < 8 or (correction := fit_correction(distinct)) is None:
            return transform
        misses = apply_affine(correction, distinct.centres) - distinct.centres - distinct.offsets
        if np.median(np.linalg.norm(misses, axis=1)) > flat_px / 2:
            return transform
        transform = transform.corrected(correction)
    levels = match_top_levels(pair, transform, MATCHERS[matcher])
    if any(map(_most_match, levels)):
        transform = transform.corrected(regress_across_levels([level.where(level.is_plausible) for level in levels]))
    # The affine fit takes the angle from the offsets, so FFT need not search for one in each patch.
    return _refined(pair, transform, match_shift if matcher == "fft" else MATCHERS[matcher])


def finest_matches(pair: SlidePair, transform: SlideTransform, checked: PatchMatches) -> PatchMatches:
    """Those of the finest level at which patches still match, or else the `checked` ones."""
    if checked.downsample > 1.1 * pair.downsample_for(transform, 512):
        return checked
    for downsample in _descent(pair, transform)[1:]:
        matches = pair.match(transform, downsample, side_px=96, count=40, overlap=0.5)
        if not _most_match(matches):
            break
        checked = matches
    return checked


def match_top_levels(pair: SlidePair, transform: SlideTransform, matcher: Matcher) -> list[PatchMatches]:
    """Levels are set by the tissue's size, so that a picture with no pyramid has them too."""
    finest = pair.downsample_for(transform, _TOP_LEVEL_EXTENTS_PX[-1])
    downsamples = [finest * _TOP_LEVEL_EXTENTS_PX[-1] / extent_px for extent_px in _TOP_LEVEL_EXTENTS_PX]
    return [match_level(pair, transform, downsample, matcher, count=16) for downsample in downsamples]


def match_level(
    pair: SlidePair, transform: SlideTransform, downsample: float, matcher: Matcher, count: int = 64
) -> PatchMatches:
    side_px = int(np.clip(pair.extent(transform) / downsample / 5 // 16 * 16, 48, 128))
    return pair.match(transform, downsample, side_px=side_px, count=count, overlap=0.5, matcher=matcher)


def _descent(pair: SlidePair, transform: SlideTransform) -> list[float]:
    """From an overview to full resolution, in steps of at most four."""
    top, finest = pair.downsample_for(transform, 768), pair.finest_downsample(transform)
    below = [4.0**power for power in range(int(np.log2(top) / 2), 0, -1) if finest * 1.5 < 4**power < top / 1.2]
    return [top, *below, finest]


def _refined(pair: SlidePair, transform: SlideTransform, matcher: Matcher) -> SlideTransform:
    """Serial sections share no cells, so the descent ends where patches stop matching."""
    for downsample in _descent(pair, transform):
        matches = match_level(pair, transform, downsample, matcher)
        correction = fit_correction(matches.where(matches.is_plausible)) if _most_match(matches) else None
        if correction is None:
            break
        transform = transform.corrected(correction)
    return transform


def _most_match(matches: PatchMatches) -> bool:
    return bool(matches.is_distinct.sum() >= 5 and matches.is_plausible.mean() >= 0.35)
