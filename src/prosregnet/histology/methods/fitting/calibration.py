"""Turning the qualities of a fit into odds and millimetres, by weights measured on patients held out of training."""

import math

import torch
from pydantic import BaseModel
from torch import Tensor

from prosregnet.networks.histology.deformation import modes


class Calibration(BaseModel):
    """There is one for sections with a picture, and one for those that have only a mask."""

    agreement: list[float]
    """Weights of a fit's qualities. Between two fits, the sums' difference is the log odds for the first."""
    error: list[float]
    """Weights of `error_terms`, whose sum is the logarithm of the expected error in millimetres."""


def error_terms(points: Tensor, shift_covariance: Tensor, qualities: Tensor, unit_mm: float) -> Tensor:
    """For (m, 2) points of one fit. `unit_mm` is the length on the MRI of the square's unit."""
    at_points = modes(points)
    variance = ((at_points @ shift_covariance) * at_points).sum(dim=1, keepdim=True)
    # Trends across the gland were measured only inside it.
    x, y = points.clamp(-0.8, 0.8).split(1, dim=1)
    shared = torch.cat([torch.tensor([1, math.log(unit_mm)]), qualities])
    return torch.cat([variance.log(), y, x.square(), y.square(), shared.expand(len(points), -1)], dim=1)
