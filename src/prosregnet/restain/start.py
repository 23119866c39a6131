"""Picks, among the guesses, the start that the tissue's own detail bears out."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from prosregnet.geometry.affine import Mask, apply_affine
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.restain.consensus import fit_correction
from prosregnet.restain.patches import PatchMatches, SlidePair
from prosregnet.restain.search import guesses

_AGREEMENT_PX = 5.0
"""At the level where agreement is judged, this is 1% of the tissue's extent."""
_JUDGED_EXTENT_PX = 512
_FINALISTS = 3


@dataclass(frozen=True)
class Evidence:
    """How far patches, each searched for on its own, bear a transform out."""

    transform: SlideTransform
    matches: PatchMatches

    @property
    def agrees(self) -> Mask:
        return self.matches.is_plausible & (self.matches.distances < _AGREEMENT_PX * self.matches.downsample)

    @property
    def count(self) -> int:
        return int(self.agrees.sum())

    @property
    def share(self) -> float:
        return self.count / max(len(self.matches), 1)

    @property
    def is_beyond_chance(self) -> bool:
        return self._distinct_count >= max(6, 0.12 * len(self.matches))

    @property
    def is_convincing(self) -> bool:
        return self._distinct_count >= max(8, 0.2 * len(self.matches)) and self.share >= 0.35

    @property
    def _distinct_count(self) -> int:
        return int((self.agrees & self.matches.is_distinct).sum())


def weigh(pair: SlidePair, transform: SlideTransform) -> Evidence:
    downsample = pair.downsample_for(transform, _JUDGED_EXTENT_PX)
    side_px = 64 if pair.extent(transform) / downsample > 300 else 48
    return Evidence(transform, pair.match(transform, downsample, side_px=side_px, count=80, overlap=0.2))


def find_start(pair: SlidePair, rounds: int | None = None) -> tuple[Evidence, Evidence | None]:
    """The best start, and the best of those that put the tissue somewhere else."""
    weighed: list[Evidence] = []
    for matrices in islice(guesses(pair), rounds):
        settled = [_settle(pair, SlideTransform(matrix), 160) for matrix in matrices]
        settled.sort(key=lambda entry: -entry[1])
        ranked = [transform for transform, score in settled if score >= 0.35 * settled[0][1]]
        # A gland is nearly symmetric, so the best guess of the other handedness gets its chance too.
        mirror_images = [transform for transform in ranked if transform.mirrored != ranked[0].mirrored]
        for transform in ranked[:_FINALISTS] + mirror_images[:1]:
            if not any(_are_alike(pair, transform, known.transform) and known.is_convincing for known in weighed):
                weighed.append(weigh(pair, _settle(pair, transform, 320)[0]))
        if any(evidence.is_convincing for evidence in weighed):
            break
    best = max(weighed, key=lambda evidence: evidence.count)
    rivals = [evidence for evidence in weighed if not _are_alike(pair, evidence.transform, best.transform)]
    return best, max(rivals, key=lambda evidence: evidence.count, default=None)


def find_second_copy(pair: SlidePair, transform: SlideTransform) -> Evidence | None:
    """Laboratories often mount two cuts of one block on a slide. The one that `transform` leaves out fits too."""
    fixed, moving = pair.fixed, pair.moving
    spare_fixed = fixed.spare_piece(moving.has_tissue_at(transform.fixed_to_moving(fixed.tissue_points)))
    spare_moving = moving.spare_piece(fixed.has_tissue_at(transform.moving_to_fixed(moving.tissue_points)))
    pairs = [replace(pair, fixed=spare_fixed)] if spare_fixed else []
    pairs += [replace(pair, moving=spare_moving)] if spare_moving else []
    found = (find_start(each, rounds=2)[0] for each in pairs)
    return next((evidence for evidence in found if evidence.is_convincing), None)


def settle_given_start(pair: SlidePair, transform: SlideTransform) -> Evidence:
    """Pull in a start that a person made, unless that fits worse."""
    settled = _settle(pair, _settle(pair, transform, 160)[0], 320)[0]
    return max(weigh(pair, transform), weigh(pair, settled), key=lambda evidence: evidence.count)


def _settle(pair: SlidePair, transform: SlideTransform, extent_px: int) -> tuple[SlideTransform, float]:
    """One round of patch matching, and the sum of the scores of the patches that agree with its outcome."""
    downsample = pair.downsample_for(transform, extent_px)
    is_first = extent_px < 200
    matches = pair.match(transform, downsample, side_px=48, count=24 if is_first else 48, overlap=0.5)
    correction = fit_correction(matches, shear=not is_first)
    if correction is None or np.abs(correction[:2, :2] - np.eye(2)).max() > 0.25:
        return transform, 0.0
    misses = np.linalg.norm(apply_affine(correction, matches.centres) - matches.centres - matches.offsets, axis=1)
    return transform.corrected(correction), float(matches.scores[misses < 2.5 * downsample].sum())


def _are_alike(pair: SlidePair, first: SlideTransform, second: SlideTransform) -> bool:
    points = pair.fixed.tissue_points[::16]
    apart = np.linalg.norm(first.fixed_to_moving(points) - second.fixed_to_moving(points), axis=1)
    return first.mirrored == second.mirrored and bool(np.median(apart) < 0.06 * pair.moving.extent)
