"""Turning the qualities of a fit into odds and millimetres, by weights measured on patients held out of training."""

import math

import numpy as np
from pydantic import BaseModel

from prosregnet.geometry.affine import Array
from prosregnet.networks.histology.deformation import modes


class Calibration(BaseModel):
    """There is one for sections with a picture, and one for those that have only a mask."""

    agreement: list[float]
    """Weights of a fit's qualities. Between two fits, the sums' difference is the log odds for the first."""
    error: list[float]
    """Weights of `error_terms`, whose sum is the logarithm of the expected error in millimetres."""


def error_terms(points: Array, shift_covariance: Array, qualities: Array, unit_mm: float) -> Array:
    """For (m, 2) points of one fit. `unit_mm` is the length on the MRI of the square's unit."""
    at_points = modes(points)
    variance = ((at_points @ shift_covariance) * at_points).sum(axis=1)
    # Trends across the gland were measured only inside it.
    x, y = points.clip(-0.8, 0.8).T
    shared = np.tile([1, math.log(unit_mm), *qualities], (len(points), 1))
    return np.column_stack([np.log(variance), y, x**2, y**2, shared])
