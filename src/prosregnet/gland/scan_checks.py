"""Whether a scan is an axial T2."""

from typing import TYPE_CHECKING

import numpy as np
import scipy

from prosregnet.geometry.grid import VolumeGrid
from prosregnet.gland.stack import Stack, axial_axis
from prosregnet.results.gland import NOT_AXIAL, NOT_T2
from prosregnet.results.reasons import Reason

if TYPE_CHECKING:
    from prosregnet.gland.outlining import Outline

_THICK_SLICES, _BARELY_THICK_SLICES = 2.0, 1.1  # times the other spacings
_COARSEST_PIXEL_MM = 1.5
_LEAST_DETAIL = 0.4
_LEAST_CERTAINTY = 0.65


def plane_reasons(grid: VolumeGrid) -> list[Reason]:
    text = "The MRI seems to be coronal or sagittal, but sections go on axial slices. Check the series."
    return [] if _is_axial(grid) else [Reason(code=NOT_AXIAL, text=text)]


def picture_reasons(grid: VolumeGrid, stack: Stack, outline: "Outline") -> list[Reason]:
    if (
        np.delete(grid.spacing_mm, axial_axis(grid)).min() > _COARSEST_PIXEL_MM
        or detail(stack, outline) < _LEAST_DETAIL
    ):
        text = "The MRI is too blurred for a T2, as an ADC map or a diffusion scan would be. Check the series."
    elif outline.certainty < _LEAST_CERTAINTY:
        text = "The MRI does not look like an axial T2 of a prostate. Check the series, and which way up it lies."
    else:
        return []
    return [Reason(code=NOT_T2, text=text)]


def _is_axial(grid: VolumeGrid) -> bool:
    """Slices are thicker than pixels are wide. Where they barely are, the stored order must also say so."""
    across = int(grid.spacing_mm.argmax())
    limit = _BARELY_THICK_SLICES if across == 2 else _THICK_SLICES
    return across == axial_axis(grid) or bool(grid.spacing_mm[across] <= limit * np.median(grid.spacing_mm))


def detail(stack: Stack, outline: "Outline") -> float:
    """The strength of structures about 3 mm across over that of those about 8 mm across, in and about the gland."""
    near = scipy.ndimage.maximum_filter(outline.gland > 0.5, (1, 15, 15)) & stack.covered
    if not near.any():
        return np.inf
    box = scipy.ndimage.find_objects(near.astype(np.uint8))[0]
    fine, middle, coarse = (
        scipy.ndimage.gaussian_filter(stack.contrast[box], (0, sigma, sigma)) for sigma in (0.6, 1.2, 2.4)
    )
    sharp, broad = (np.abs(band[near[box]]).mean() for band in (stack.contrast[box] - fine, middle - coarse))
    return float(sharp / (broad + 1e-6))
