"""Where to distrust a registration."""

from collections.abc import Callable

import numpy as np

from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.levels import Raster
from prosregnet.geometry.outlines import Region

CLOSE_ENOUGH_MM = 3.0


def error_map(expected_error_mm: Callable[[Array], Array], tissue: Region, raster: Raster) -> Array:
    """The expected error at each pixel of a level that holds tissue, and 0 elsewhere."""
    inside = raster.mask_of(tissue)
    errors_mm = np.zeros(inside.shape, np.float32)
    errors_mm[inside] = expected_error_mm(apply_affine(raster.pixel_to_plane, np.argwhere(inside)[:, ::-1]))
    return errors_mm


def summarise_errors(errors_mm: Array) -> tuple[float | None, float | None]:
    """The expected share of these points within CLOSE_ENOUGH_MM, and their mean expected error."""
    if not errors_mm.size:
        return None, None
    # A distance with this mean, from errors that are normal in the plane, has a Rayleigh distribution.
    close = 1 - np.exp(-np.pi / 4 * (CLOSE_ENOUGH_MM / errors_mm) ** 2)
    return float(close.mean()), float(errors_mm.mean())
