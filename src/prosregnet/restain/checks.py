"""Reasons, in plain language, not to trust an alignment."""

from dataclasses import dataclass

import numpy as np

from prosregnet.geometry.affine import Array, Mask
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.restain.fitting.descent import Fit
from prosregnet.restain.matching.patches import PatchMatches, SlidePair
from prosregnet.restain.pieces import Part, held_by
from prosregnet.results.reasons import Reason

_MAX_STRETCH = 1.2
_MIN_OVERLAP = 0.5
_MIN_AGREEMENT = 0.35
_LEAST_LOST_SHARE = 0.03
_PATCH_SIDES_PX = {512: 64, 256: 48, 128: 32}
_AGREEMENT_PX = 5.0

WEAK = "weak-match"
UNRELATED = Reason(
    code="no-alignment",
    text="No alignment was found: the slides share no more structure than unrelated ones do. "
    "They may show different tissue. If they do not, give a start by hand.",
)
SECOND_COPY = Reason(
    code="second-copy",
    text="A slide holds this section more than once. Each copy was aligned, but only one can be shown in its place. "
    "Check that it is the one you mean, or give outlines drawn on that copy.",
)


@dataclass(frozen=True)
class PatchCheck:
    """Patches, each searched for on its own after aligning."""

    centres: Array
    agrees: Mask
    is_displaced: Mask
    """Clearly found, but elsewhere."""

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def share(self) -> float:
        return int(self.agrees.sum()) / max(len(self), 1)

    @classmethod
    def of(cls, all_matches: list[PatchMatches]) -> "PatchCheck":
        agrees = np.concatenate([_agrees(matches) for matches in all_matches])
        is_distinct = np.concatenate([matches.is_distinct for matches in all_matches])
        return cls(np.concatenate([matches.centres for matches in all_matches]), agrees, is_distinct & ~agrees)


def checked_patches(pair: SlidePair, fit: Fit, count: int) -> PatchMatches:
    """On the finest level where most agree. Between serial sections, that is not one where cells must."""
    finest = 512 if fit.by_level.get(256, 0) > 10 else min(fit.finest_shared, 512)
    transform, tried = fit.transform, []
    for level, side_px in _PATCH_SIDES_PX.items():
        if level <= finest:
            downsample = pair.downsample_for(transform, level)
            side_px = int(np.clip(pair.extent(transform) / downsample / 4 // 16 * 16, 32, side_px))
            tried.append(matches := pair.match(transform, downsample, side_px=side_px, count=count, overlap=0.3))
            if matches.is_plausible.sum() > 0.5 * len(matches):
                return matches
    return max(tried, key=lambda matches: _agrees(matches).sum() / max(len(matches), 1))


def _agrees(matches: PatchMatches) -> Mask:
    return matches.is_plausible & (matches.distances < min(_AGREEMENT_PX, matches.side_px / 12) * matches.downsample)


def blank_reasons(pair: SlidePair) -> list[Reason]:
    text = "No tissue was found on the {} slide, so nothing was aligned. Check that it is the right scan."
    return [
        Reason(code="no-tissue", text=text.format(each)) for each in ("fixed", "moving") if pair.view(each).is_blank
    ]


def doubts(parts: list[Part], transform: SlideTransform, check: PatchCheck, overlap: float) -> list[Reason]:
    texts = {}
    if check.share < _MIN_AGREEMENT:
        texts[WEAK] = (
            f"Only {check.agrees.sum()} of {len(check)} tissue patches confirm the alignment. "
            "The sections may lie far apart in the block, or be damaged."
        )
    elif not max((part.fit for part in parts), key=lambda fit: fit.significance).is_convincing:
        texts[WEAK] = (
            "The slides share little more structure than unrelated ones can. "
            "Check that they show the same tissue: the sections may lie far apart in the block."
        )
    if (displaced := int(check.is_displaced.sum())) >= max(4, 0.15 * len(check)):
        remedy = "" if transform.field else " Try the deformable alignment."
        texts["displaced-patches"] = (
            f"{displaced} of {len(check)} patches match away from where the alignment puts them.{remedy}"
        )
    if transform.stretch > _MAX_STRETCH:
        texts["stretched"] = (
            f"The moving slide had to be stretched {transform.stretch - 1:.0%} more one way than the other."
        )
    if overlap < _MIN_OVERLAP:
        texts["little-overlap"] = f"Only {overlap:.0%} of the tissue lies on tissue of the other slide."
    return [Reason(code=code, text=text) for code, text in texts.items()]


def rival_reasons(best: Fit, rival: Fit) -> list[Reason]:
    if not (rival.is_beyond_chance and rival.significance > 0.5 * best.significance):
        return []
    other = "The mirror image" if rival.transform.mirrored != best.transform.mirrored else "Another position"
    return [Reason(code="rival-position", text=f"{other} fits too. Check which way round the section lies.")]


def lost_piece_reasons(pair: SlidePair, parts: list[Part]) -> list[Reason]:
    """A piece on one slide alone is a control, or was cut away. With one on each, either may belong to someone else."""
    shares = []
    for slide in ("fixed", "moving"):
        view = pair.view(slide)
        areas, held = (np.bincount(view.pieces.ravel(), each.ravel()) for each in (view.region, held_by(parts, slide)))
        shares.append(areas[held < 0.3 * areas].sum() / view.area)
    if min(shares) < _LEAST_LOST_SHARE:
        return []
    text = (
        f"{shares[0]:.0%} of the fixed slide's tissue and {shares[1]:.0%} of the moving slide's are pieces that match "
        "nothing on the other. They are not aligned. Check that both slides are from the same block."
    )
    return [Reason(code="unmatched-pieces", text=text)]


def tissue_overlap(pair: SlidePair, transform: SlideTransform) -> float:
    """The larger of the two slides' shares of tissue that the other slide covers."""
    of_fixed = np.mean(pair.moving.has_tissue_at(transform.fixed_to_moving(pair.fixed.tissue_points[::7])))
    of_moving = np.mean(pair.fixed.has_tissue_at(transform.moving_to_fixed(pair.moving.tissue_points[::7])))
    return float(max(of_fixed, of_moving))
