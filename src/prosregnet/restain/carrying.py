"""Outlines carried from one slide to the other."""

from collections.abc import Mapping, Sequence

import numpy as np
import shapely

from prosregnet.geometry.outlines import Region, moved_by, warp_region
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.io.annotations.drawing import Mark

_MAX_SHARE_OFF_SLIDE = 0.05


def carry_outlines(
    outlines: Mapping[str, Region], transform: SlideTransform, *, to: str, slide_size: tuple[int, int]
) -> tuple[dict[str, Region], list[str]]:
    """The outlines on the "fixed" or "moving" slide, which has `slide_size`, and reasons for review."""
    to_fixed = to == "fixed"
    if transform.field is None:
        matrix = np.linalg.inv(transform.affine) if to_fixed else transform.affine
        carried = {name: moved_by(matrix, outline) for name, outline in outlines.items()}
    else:
        mapping = transform.moving_to_fixed if to_fixed else transform.fixed_to_moving
        step = transform.field.spacing * (transform.scale if to_fixed else 1) / 2
        carried = {name: warp_region(outline, mapping, step) for name, outline in outlines.items()}
    frame = shapely.box(-0.5, -0.5, slide_size[0] - 0.5, slide_size[1] - 0.5)
    reasons = []
    for name, outline in carried.items():
        beyond = shapely.make_valid(outline).difference(frame).area
        if beyond > _MAX_SHARE_OFF_SLIDE * outline.area:
            reasons.append(
                f'{beyond / outline.area:.0%} of the outline "{name}" lies beyond the scan it was carried to.'
            )
    return carried, reasons


def carry_marks(marks: Sequence[tuple[str, Mark]], transform: SlideTransform, *, to: str) -> list[tuple[str, Mark]]:
    mapping = transform.moving_to_fixed if to == "fixed" else transform.fixed_to_moving
    carried = shapely.transform([mark for _, mark in marks], mapping) if marks else []
    return list(zip((name for name, _ in marks), carried, strict=True))
