"""Slide to slide: a thumbnail start, patches on the top three levels, and refinement down to full resolution."""

from dataclasses import dataclass, field, replace

import numpy as np

from prosregnet.geometry.affine import apply_affine, pixel_centres
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.io.slides.slide import Slide
from prosregnet.progress import Progress, silent
from prosregnet.restain import checks
from prosregnet.restain.consensus import fit_correction, regress_across_levels
from prosregnet.restain.features import local_contrast
from prosregnet.restain.matchers import MATCHERS, Matcher, match_shift
from prosregnet.restain.patches import PatchMatches, SlidePair
from prosregnet.restain.start import Evidence, find_second_copy, find_start, settle_given_start, weigh
from prosregnet.restain.views import SlideView

_TOP_LEVEL_EXTENTS_PX = (384, 768, 1536)
_LEAST_AGREEMENT = 0.25


@dataclass(frozen=True)
class Alignment:
    transform: SlideTransform
    review: list[str]
    evidence: Evidence | None = None
    """None where no alignment was found; the transform is then the identity."""
    measures: dict[str, float] = field(default_factory=dict)


def align_slides(
    fixed: Slide,
    moving: Slide,
    *,
    matcher: str = "fft",
    deformable: bool = False,
    start: SlideTransform | None = None,
    refine: bool = True,
    progress: Progress = silent,
) -> Alignment:
    """With a `start` there is no search, and without `refine` that start is only checked."""
    progress(0.0, "Finding the tissue")
    pair = SlidePair(SlideView(fixed), SlideView(moving))
    if reasons := checks.blank_reasons(pair):
        return Alignment(SlideTransform.of(), reasons)
    if start is not None and not refine:
        return _judged(pair, start, None)
    progress(0.15, "Searching for the position")
    evidence, rival = (
        find_start(pair) if start is None else (settle_given_start(pair, replace(start, field=None)), None)
    )
    if not evidence.is_beyond_chance:
        if start is not None:
            return _judged(pair, start, None)
        return Alignment(SlideTransform.of(), [checks.unrelated_reason(evidence)])
    progress(0.4, "Matching patches")
    transform = evidence.transform
    pair = with_polarity(pair, transform)
    levels = match_top_levels(pair, transform, MATCHERS[matcher])
    if any(map(_most_match, levels)):
        transform = transform.corrected(regress_across_levels([level.where(level.is_plausible) for level in levels]))
    progress(0.6, "Refining at full resolution")
    # The affine fit takes the angle from the offsets, so FFT need not search for one in each patch.
    transform = _refined(pair, transform, match_shift if matcher == "fft" else MATCHERS[matcher])
    if deformable:
        from prosregnet.restain.deformation import add_deformation

        transform = add_deformation(pair, transform, lambda done, message: progress(0.7 + 0.25 * done, message))
    alignment = _judged(pair, transform, rival)
    # Glands resemble each other, so among many guesses a few patches can agree; refining then gains no more.
    if start is None and alignment.evidence and alignment.evidence.share < _LEAST_AGREEMENT:
        return Alignment(SlideTransform.of(), [checks.unrelated_reason(alignment.evidence)])
    if start is None and find_second_copy(pair, transform):
        return replace(alignment, review=[*alignment.review, checks.SECOND_COPY_REASON])
    return alignment


def with_polarity(pair: SlidePair, transform: SlideTransform) -> SlidePair:
    picture, to_fixed = pair.fixed.picture(min(256, pair.fixed.extent))
    points = transform.fixed_to_moving(apply_affine(to_fixed, pixel_centres(*picture.shape[::-1])))
    moving = pair.moving.density_at(points, to_fixed[0, 0] * transform.scale)
    likeness = (local_contrast(picture) * local_contrast(moving))[pair.moving.has_tissue_at(points)].sum()
    return replace(pair, polarity=1.0 if likeness >= 0 else -1.0)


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


def _judged(pair: SlidePair, transform: SlideTransform, rival: Evidence | None) -> Alignment:
    evidence = weigh(pair, transform)
    measures = {"patch_agreement": evidence.share, "tissue_overlap": checks.tissue_overlap(pair, evidence)}
    finest = evidence.matches
    for downsample in _descent(pair, transform)[1:]:
        matches = pair.match(transform, downsample, side_px=96, count=40, overlap=0.5)
        if not _most_match(matches):
            break
        finest = matches
    if evidence.is_beyond_chance:
        measures["median_residual_px"] = float(np.median(finest.distances[finest.is_distinct]))
        if pixel_size_um := pair.fixed.slide.pixel_size_um:
            measures["median_residual_um"] = measures["median_residual_px"] * pixel_size_um
        measures["checked_at_downsample"] = finest.downsample
    return Alignment(transform, checks.doubts(pair, evidence, rival), evidence, measures)
