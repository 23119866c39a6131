"""Following each piece of tissue from one slide to the other: fragments that moved, torn halves, second copies."""

from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from prosregnet.geometry.affine import Array, Mask, fit_affine
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.restain.fitting.descent import Fit
from prosregnet.restain.fitting.search import guesses_at_scale
from prosregnet.restain.fitting.start import Start, find_start, settled
from prosregnet.restain.matching.patches import SlidePair
from prosregnet.restain.matching.structure import compare
from prosregnet.restain.matching.views import SlideView

_LEAST_SHARE = 0.004
"""Of a slide's tissue. Smaller pieces go with their nearest neighbour."""
_LEAST_COPY_SHARE = 0.3
_MAX_PIECES = 24
_PARTNERS_TRIED = 4
_IN_PLACE_PX = 768


@dataclass(frozen=True)
class Part:
    """Tissue of both slides that one transform lays on each other."""

    pair: SlidePair
    fit: Fit
    copy_on: str | None = None
    """The slide on which this is a further cut of tissue that another part holds too."""


def follow_pieces(pair: SlidePair, start: Start) -> list[Part]:
    """From the largest part down, and then the copies."""
    if pair.fixed.pieces.max() == pair.moving.pieces.max() == 1:
        return [Part(pair, start.fit)]
    parts = _near_the_start(pair, start.fit) or [_part_of(start.pair, start.fit)]
    scale = start.fit.transform.scale
    for piece in left_over(pair, parts, "fixed"):
        if part := _sought(piece, left_over(pair, parts, "moving"), scale):
            parts.append(part)
    parts.sort(key=lambda part: -part.pair.fixed.area)
    return parts + _copies(pair, parts, scale)


def left_over(pair: SlidePair, parts: list[Part], slide: str) -> list[SlideView]:
    """The pieces of that slide, or what is left of them, that no part holds."""
    view = pair.view(slide)
    rest = (view.region & ~held_by(parts, slide)).view(np.uint8)
    rest = cv2.morphologyEx(rest, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0
    return view.only(rest).largest_pieces(_MAX_PIECES, _LEAST_SHARE * view.area)


def held_by(parts: list[Part], slide: str) -> Mask:
    return reduce(np.logical_or, (part.pair.view(slide).region for part in parts))


def _near_the_start(pair: SlidePair, fit: Fit) -> list[Part]:
    """Where a fixed piece lies on a moving one: those that fit as they are make one part, and others one each."""
    fixed, moving, affine = pair.fixed, pair.moving, SlideTransform(fit.transform.affine)
    laid = moving.pieces_on(fixed, affine.affine)
    overlaps, areas = np.unique((fixed.pieces * 2**16 + laid)[fixed.region & (laid > 0)], return_counts=True)
    likeness = compare(pair, affine, pair.downsample_for(affine, _IN_PLACE_PX))
    under_cells = fixed.piece_at(likeness.centres) * 2**16 + moving.piece_at(affine.fixed_to_moving(likeness.centres))
    in_place, others = [], []
    for overlap, area in sorted(zip(overlaps.tolist(), areas.tolist(), strict=True), key=lambda each: -each[1]):
        if likeness.is_in_place(under_cells == overlap):
            in_place.append(divmod(overlap, 2**16))
        elif area >= max(_LEAST_SHARE * areas.sum(), 16):
            others.append(divmod(overlap, 2**16))

    def only(numbers: list[tuple[int, int]]) -> SlidePair:
        on_fixed, on_moving = zip(*numbers, strict=True)
        return SlidePair(fixed.only(np.isin(fixed.pieces, on_fixed)), moving.only(np.isin(moving.pieces, on_moving)))

    if in_place and not others:
        return [_part_of(only(in_place), fit)]
    parts: list[Part] = []
    for numbers in ([in_place] if in_place else []) + [[each] for each in others[:_MAX_PIECES]]:
        pieces = only(numbers)
        if parts and any(
            held_by(parts, slide)[pieces.view(slide).region].mean() > 0.8 for slide in ("fixed", "moving")
        ):
            continue
        points = pieces.fixed.tissue_points
        points = points[pieces.moving.has_tissue_at(affine.fixed_to_moving(points))]
        if len(points) >= 16:
            own = settled(pieces, Fit(SlideTransform(fit_affine(points, fit.transform.fixed_to_moving(points)))))
            if own.is_beyond_chance:
                parts.append(_part_of(pieces, own))
    return parts


def _sought(piece: SlideView, candidates: list[SlideView], scale: float) -> Part | None:
    """A fixed piece, among the moving pieces that are most like it in size."""
    by_size = sorted(candidates, key=lambda other: abs(np.log(other.extent / scale / piece.extent)))
    pairs = [SlidePair(piece, other) for other in by_size[:_PARTNERS_TRIED]]
    start = find_start((each, guesses_at_scale(each, scale)) for each in pairs)
    return _part_of(start.pair, start.fit) if start and start.fit.is_convincing else None


def _copies(pair: SlidePair, parts: list[Part], scale: float) -> list[Part]:
    """Laboratories often mount several cuts of one block on a slide."""
    held = {slide: pair.view(slide).only(held_by(parts, slide)) for slide in ("fixed", "moving")}
    copies = []
    for slide in held:
        for piece in left_over(pair, parts, slide):
            if piece.area >= _LEAST_COPY_SHARE * parts[0].pair.view(slide).area:
                views = held | {slide: piece}
                if found := _sought(views["fixed"], [views["moving"]], scale):
                    copies.append(Part(found.pair, found.fit, slide))
    return copies


def _part_of(pair: SlidePair, fit: Fit) -> Part:
    """Without what lies beyond the other slide's tissue, which may be a torn half with a place of its own."""
    affine = fit.transform.affine
    fixed, moving = _covered(pair.fixed, pair.moving, affine), _covered(pair.moving, pair.fixed, np.linalg.inv(affine))
    return Part(SlidePair(fixed, moving), fit)


def _covered(view: SlideView, other: SlideView, to_other: Array) -> SlideView:
    covered = cv2.dilate(other.pieces_on(view, to_other), np.ones((3, 3), np.uint8)) > 0
    shares = np.bincount(view.pieces.ravel(), covered.ravel()) / np.maximum(np.bincount(view.pieces.ravel()), 1)
    part = view.only((covered & (shares > 0.1)[view.pieces]) | (shares > 0.88)[view.pieces])
    return view if part.is_blank else part
