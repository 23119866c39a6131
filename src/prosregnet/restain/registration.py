"""Slide to slide: a start from thumbnails, a transform for each piece of tissue, refinement, and checks."""

from dataclasses import dataclass, field, replace

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.geometry.slide_transform import Piece, SlideTransform
from prosregnet.io.slides.slide import Slide
from prosregnet.progress import Progress, silent
from prosregnet.restain import checks
from prosregnet.restain.checks import PatchCheck
from prosregnet.restain.fitting.deformation import bent, finished
from prosregnet.restain.fitting.descent import Fit, as_given
from prosregnet.restain.fitting.refinement import finest_matches, refined_affine
from prosregnet.restain.fitting.search import guesses
from prosregnet.restain.fitting.start import Start, find_start, settled
from prosregnet.restain.matching.patches import SlidePair
from prosregnet.restain.matching.views import SlideView
from prosregnet.restain.pieces import Part, follow_pieces, held_by
from prosregnet.results.reasons import Reason

_CHECKED_PATCHES = 80


@dataclass(frozen=True)
class Alignment:
    pair: SlidePair
    transform: SlideTransform
    reasons: list[Reason]
    check: PatchCheck | None = None
    """None where no alignment was found; the transform is then the identity."""
    matched: SlidePair | None = None
    """The tissue of each slide that was found on the other."""
    measures: dict[str, float] = field(default_factory=dict)

    @property
    def is_aligned(self) -> bool:
        return self.check is not None

    @property
    def review(self) -> list[str]:
        return [reason.text for reason in self.reasons]


def align_slides(
    fixed: Slide | SlideView,
    moving: Slide | SlideView,
    *,
    matcher: str = "fft",
    deformable: bool = False,
    start: SlideTransform | None = None,
    refine: bool = True,
    annotated: dict[str, Array] | None = None,
    progress: Progress = silent,
) -> Alignment:
    """With a `start` there is no search, and without `refine` that start is only checked.

    `annotated` has points that are outlined on the "fixed" or the "moving" slide. They choose among its copies.
    """
    progress(0.0, "Finding the tissue")
    views = [each if isinstance(each, SlideView) else SlideView(each) for each in (fixed, moving)]
    pair = SlidePair(views[0], views[1])
    if reasons := checks.blank_reasons(pair):
        return Alignment(pair, SlideTransform.of(), reasons)
    if start is not None and not refine:
        return _only_checked(pair, start)
    progress(0.15, "Searching for the position")
    found = find_start(guesses(pair)) if start is None else _from_given(pair, start)
    if not (found and found.fit.is_beyond_chance):
        return _only_checked(pair, start) if start else Alignment(pair, SlideTransform.of(), [checks.UNRELATED])
    progress(0.4, "Following the pieces")
    parts, reasons = _annotated_copy_first(follow_pieces(pair, found), annotated or {})
    if start is not None:  # A person chose the copy.
        parts, reasons = [part for part in parts if not part.copy_on], []
    elif found.rival and (len(parts) == 1 or found.rival.transform.mirrored != found.fit.transform.mirrored):
        reasons += checks.rival_reasons(found.fit, found.rival)
    refined, pieces = [], []
    for number, part in enumerate(parts):
        progress(0.5 + 0.45 * number / len(parts), "Fitting the deformation" if deformable else "Refining")
        own = replace(part.pair, polarity=part.fit.polarity)
        fit = bent(own, part.fit) if deformable else replace(part.fit, transform=refined_affine(own, part.fit, matcher))
        refined.append(replace(part, fit=fit))
        pieces.append(Piece(own.fixed.outline, finished(own, fit) if deformable else fit.transform))
    return _judged(pair, refined, SlideTransform.joining(pieces), reasons + checks.lost_piece_reasons(pair, parts))


def _from_given(pair: SlidePair, start: SlideTransform) -> Start:
    """Pulled in from thumbnails, unless it is close enough to do better without them."""
    fits = (settled(pair, Fit(SlideTransform(start.affine), level)) for level in (32, 128))
    return Start(pair, max(fits, key=lambda fit: fit.significance))


def _annotated_copy_first(parts: list[Part], annotated: dict[str, Array]) -> tuple[list[Part], list[Reason]]:
    for slide in {part.copy_on for part in parts if part.copy_on}:
        points = annotated.get(slide, np.empty((0, 2)))
        counts = [int(part.pair.view(slide).has_tissue_at(points).sum()) for part in parts]
        if not any(counts):
            return parts, [checks.SECOND_COPY]
        if (chosen := parts[int(np.argmax(counts))]).copy_on == slide:
            parts = [chosen, *(part for part in parts if part is not chosen)]
    return parts, []


def _only_checked(pair: SlidePair, transform: SlideTransform) -> Alignment:
    parts = []
    for piece in transform.pieces:
        own = SlidePair(pair.fixed.within(piece.on_fixed), pair.moving.within(piece.on_moving))
        if checks.blank_reasons(own):  # The pieces are another slide's.
            return _only_checked(pair, SlideTransform.of(transform))
        parts.append(Part(own, as_given(own, piece.transform)))
    return _judged(pair, parts or [Part(pair, as_given(pair, transform))], transform, [])


def _judged(pair: SlidePair, parts: list[Part], transform: SlideTransform, reasons: list[Reason]) -> Alignment:
    """Each part by its own smooth fit: a field that follows single ducts would make any patch agree."""
    area = sum(part.pair.fixed.area for part in parts)
    matches = [
        checks.checked_patches(part.pair, part.fit, max(6, _CHECKED_PATCHES * part.pair.fixed.area // area))
        for part in parts
    ]
    check, overlap = PatchCheck.of(matches), checks.tissue_overlap(pair, transform)
    significance = max(part.fit.significance for part in parts)
    measures = {"patch_agreement": check.share, "tissue_overlap": overlap, "significance": max(significance, 0.0)}
    finest = finest_matches(parts[0].pair, parts[0].fit.transform, matches[0])
    if finest.is_plausible.any() and check.share >= 0.25:
        measures["median_residual_px"] = float(np.median(finest.distances[finest.is_plausible]))
        if pixel_size_um := pair.fixed.slide.pixel_size_um:
            measures["median_residual_um"] = measures["median_residual_px"] * pixel_size_um
        measures["checked_at_downsample"] = finest.downsample
    matched = SlidePair(pair.fixed.only(held_by(parts, "fixed")), pair.moving.only(held_by(parts, "moving")))
    return Alignment(
        pair, transform, checks.doubts(parts, transform, check, overlap) + reasons, check, matched, measures
    )
