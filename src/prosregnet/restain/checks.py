"""Reasons, in plain language, not to trust an alignment."""

import numpy as np

from prosregnet.restain.patches import SlidePair
from prosregnet.restain.start import Evidence

_MAX_STRETCH = 1.2
_MIN_OVERLAP = 0.5

SECOND_COPY_REASON = (
    "A slide holds this section more than once, and only one copy was aligned. "
    "Check that it is the one you mean, or give a start on the other."
)


def blank_reasons(pair: SlidePair) -> list[str]:
    return [
        f"No tissue was found on the {role} slide, so nothing was aligned. Check that it is the right scan."
        for role, view in (("fixed", pair.fixed), ("moving", pair.moving))
        if view.is_blank
    ]


def unrelated_reason(evidence: Evidence) -> str:
    return (
        f"No alignment was found: at best, {evidence.count} of {len(evidence.matches)} tissue patches match. "
        "The slides may show different tissue. If they do not, give a start by hand."
    )


def doubts(pair: SlidePair, evidence: Evidence, rival: Evidence | None) -> list[str]:
    transform, matches, reasons = evidence.transform, evidence.matches, []
    if not evidence.is_convincing:
        reasons.append(
            f"Only {evidence.count} of {len(matches)} tissue patches confirm the alignment. "
            "The sections may lie far apart in the block, or be damaged."
        )
    if rival and rival.is_beyond_chance and rival.count > 0.5 * evidence.count:
        other = "The mirror image" if rival.transform.mirrored != transform.mirrored else "Another position"
        reasons.append(
            f"{other} fits too ({rival.count} patches against {evidence.count}). "
            "A slide may hold several sections, or pieces that moved apart."
        )
    displaced = int((matches.is_distinct & ~evidence.agrees).sum())
    if displaced >= max(4, 0.15 * len(matches)):
        remedy = "" if transform.field else " Try the deformable alignment."
        reasons.append(f"{displaced} of {len(matches)} patches match away from where the alignment puts them.{remedy}")
    if transform.stretch > _MAX_STRETCH:
        reasons.append(f"The moving slide had to be stretched {transform.stretch - 1:.0%} more one way than the other.")
    if (overlap := tissue_overlap(pair, evidence)) < _MIN_OVERLAP:
        reasons.append(f"Only {overlap:.0%} of the tissue lies on tissue of the other slide.")
    return reasons


def tissue_overlap(pair: SlidePair, evidence: Evidence) -> float:
    """The larger of the two slides' shares of tissue that the other slide covers."""
    transform = evidence.transform
    of_fixed = np.mean(pair.moving.has_tissue_at(transform.fixed_to_moving(pair.fixed.tissue_points)))
    of_moving = np.mean(pair.fixed.has_tissue_at(transform.moving_to_fixed(pair.moving.tissue_points)))
    return float(max(of_fixed, of_moving))
