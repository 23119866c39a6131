"""A mask that was given as the gland, checked against the gland that the network finds.

Any outline can be fitted to any other, so a good registration would hide these mistakes.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from prosregnet.geometry.affine import Mask
from prosregnet.gland.finding import FoundGland
from prosregnet.gland.stack import stack_grid
from prosregnet.io.volumes.volume import Volume, resample
from prosregnet.results.gland import ELSEWHERE, ONE_ZONE, TOO_LARGE
from prosregnet.results.reasons import Reason

_MAIN_SLICE = 0.5  # of the mask's largest area; people disagree about the small ends
_TOLERANCE_MM = 2.5
# Between the sound masks and the wrong ones of training patients that the network did not see.
_MOST_APART, _MOST_MISSING, _MOST_MISSING_PERIPHERAL, _MOST_BEHIND = 0.38, 0.25, 0.4, 0.08
_LITTLE = 0.1


@dataclass(frozen=True)
class Disagreement:
    """Shares of the gland that was found, on the mask's main slices. A mask may be drawn on a few slices only."""

    missing: float
    extra: float
    missing_peripheral: float
    """Of the peripheral zone."""
    behind: float
    """How much of the mask, on any slice, lies well outside the gland at its back."""


def disagreement(mask: Mask, found: FoundGland) -> Disagreement:
    grid = stack_grid(found.grid)
    given, gland, peripheral = (
        resample(Volume(each, found.grid), grid, nearest=True) for each in (mask, found.gland, found.peripheral)
    )
    (box,) = ndimage.find_objects((given | gland).astype(np.uint8))
    given, gland, peripheral = given[box], gland[box], (peripheral & gland)[box]
    areas = given.sum(axis=(1, 2))
    main = areas >= _MAIN_SLICE * areas.max()
    outside = given & (ndimage.distance_transform_edt(~gland, grid.spacing_mm[::-1]) > _TOLERANCE_MM)
    size = max(gland[main].sum(), 1)
    return Disagreement(
        missing=(gland & ~given)[main].sum() / size,
        extra=(given & ~gland)[main].sum() / size,
        missing_peripheral=(peripheral & ~given)[main].sum() / max(peripheral[main].sum(), 1),
        behind=outside[:, int(np.nonzero(gland)[1].mean()) :].sum() / max(given.sum(), 1),
    )


def check_mask(mask: Mask, found: FoundGland) -> list[Reason]:
    """`mask` lies on the T2's grid, and is not empty."""
    if found.scan_reasons or not found.gland.any():
        return found.scan_reasons or found.outline_reasons
    apart = disagreement(mask, found)
    leaves_out = apart.missing > _MOST_MISSING or apart.missing_peripheral > _MOST_MISSING_PERIPHERAL
    is_apart = apart.missing + apart.extra > _MOST_APART
    if leaves_out and apart.extra < _LITTLE:
        code = ONE_ZONE
        text = (
            f"The gland mask leaves out {apart.missing:.0%} of the prostate that is seen on the MRI. "
            "Check that it is the whole gland, and not one zone."
        )
    elif apart.behind > _MOST_BEHIND and not leaves_out:
        code = TOO_LARGE
        text = (
            "The gland mask reaches well behind the prostate that is seen on the MRI. "
            "Check that it leaves out the seminal vesicles, and that it is this patient's."
        )
    elif leaves_out or is_apart:
        code = ELSEWHERE
        text = "The gland mask does not follow the prostate that is seen on the MRI. Check that it is this scan's."
    else:
        return []
    return [Reason(code=code, text=text)]
