"""Where to distrust a registration."""

from collections.abc import Callable

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.geometry.outlines import Region, mask_of
from prosregnet.geometry.planes import AxialStack

CLOSE_ENOUGH_MM = 3.0


def error_map(expected_error_mm: Callable[[Array], Array], tissue: Region, stack: AxialStack) -> Array:
    """The expected error at each pixel of a slice that holds tissue, and 0 elsewhere."""
    inside = mask_of(tissue, stack.size, stack.pixel_to_plane)
    errors_mm = np.zeros(inside.shape, np.float32)
    errors_mm[inside] = expected_error_mm(np.argwhere(inside)[:, ::-1] * stack.pixel_mm)
    return errors_mm


def summarise_errors(errors_mm: Array) -> tuple[float | None, float | None]:
    """The expected share of these points within CLOSE_ENOUGH_MM, and their mean expected error."""
    if not errors_mm.size:
        return None, None
    # A distance with this mean, from errors that are normal in the plane, has a Rayleigh distribution.
    close = 1 - np.exp(-np.pi / 4 * (CLOSE_ENOUGH_MM / errors_mm) ** 2)
    return float(close.mean()), float(errors_mm.mean())
