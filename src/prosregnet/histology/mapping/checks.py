"""Reasons for a person to look closer at a registered section."""

from collections.abc import Mapping

import numpy as np
import shapely

from prosregnet.geometry.outlines import moved_by
from prosregnet.geometry.section_transform import SectionTransform
from prosregnet.histology.inputs.preparation import Pair

# The least Dice and the largest gap in millimetres, for a fit that follows the outlines and for one that need not.
_TIGHT_LIMITS, _FREE_LIMITS = (0.93, 6.0), (0.89, 9.0)
_MOST_RESHAPING = 2.5
_MOST_LOCAL_AREA_CHANGE = 3.0
_MOST_LABEL_MISS_MM = 5.0
_PLAUSIBLE_SCALES = (0.65, 1.6)


def fit_reasons(measures: Mapping[str, float], *, follows_outline: bool = True) -> list[str]:
    least_dice, most_gap_mm = _TIGHT_LIMITS if follows_outline else _FREE_LIMITS
    reasons = []
    if measures.get("dice", 0) < least_dice:
        reasons.append(
            f"The outlines fit poorly (Dice {measures.get('dice', 0):.2f}). Check the slice, rotation and masks."
        )
    elif measures["hausdorff_mm"] > most_gap_mm:
        reasons.append(
            f"The outlines are {measures['hausdorff_mm']:.1f} mm apart in one place. Check both masks there."
        )
    for name, subject in (("urethra_deviation_mm", "urethra lands"), ("landmark_error_mm", "landmarks land")):
        if measures.get(name, 0) > _MOST_LABEL_MISS_MM:
            reasons.append(f"The {subject} {measures[name]:.1f} mm from the MRI's. Check the flip, rotation and slice.")
    return reasons


def stretch_reasons(transform: SectionTransform, pair: Pair, pixel_size_um: float | None) -> list[str]:
    reasons = []
    changes = transform.field.size_changes()
    gland_mm = moved_by(pair.mri.to_frame, pair.mri.gland)
    cells = transform.field.nodes[:-1, :-1]
    inside = changes[shapely.contains_xy(gland_mm, cells[..., 0], cells[..., 1])]
    mirrored = np.linalg.det(transform.affine) * np.linalg.det(pair.section.to_frame) <= 0
    if changes.min() <= 0 or mirrored:
        reasons.append("The transform folds the tissue. Check the slice, rotation and masks, or try another method.")
    else:
        low, high = np.percentile(inside, [1, 99])
        if (change := max(1 / low, high)) > _MOST_LOCAL_AREA_CHANGE:
            reasons.append(f"Part of the tissue is stretched or squeezed {change:.1f} times in area. Check the masks.")
    longest, shortest = np.linalg.svd(transform.affine[:2, :2], compute_uv=False)
    if longest / shortest > _MOST_RESHAPING:
        reasons.append(
            f"The section is stretched {longest / shortest:.1f} times more one way than the other. "
            "Check its rotation and slice."
        )
    if pixel_size_um:
        scale = transform.section_pixel_mm * 1000 / pixel_size_um
        if not _PLAUSIBLE_SCALES[0] <= scale <= _PLAUSIBLE_SCALES[1]:
            reasons.append(
                f"The section is stretched to {scale:.0%} of its stated size. Check its slice and pixel size."
            )
    return reasons
