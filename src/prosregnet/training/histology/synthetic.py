"""Random warps and changes of appearance, from which same-modality training pairs are made."""

import numpy as np
import torch
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn import functional

from prosregnet.networks.histology.warps import control_points
from prosregnet.training.options import Settings


class WarpRanges(Settings):
    """The most by which the two pictures of a pair differ. Shifts are fractions of the picture's size."""

    rotation_deg: NonNegativeFloat = 10.0
    scale: NonNegativeFloat = 0.2
    shift: NonNegativeFloat = 0.05
    shear: NonNegativeFloat = 0.05
    control_shift: NonNegativeFloat = 0.05


def random_affines(generator: np.random.Generator, count: int, ranges: WarpRanges, share: float) -> Tensor:
    """(count, 2, 3) matrices within `share` of the ranges."""

    def uniform(limit: float, *shape: int) -> Tensor:
        return torch.from_numpy(generator.uniform(-1, 1, (count, *shape)) * limit * share).float()

    angle = uniform(ranges.rotation_deg).deg2rad()
    turn = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], dim=1).view(-1, 2, 2)
    stretch = torch.diag_embed(1 + uniform(ranges.scale, 2)) + torch.diag_embed(uniform(ranges.shear, 2)).flip(2)
    return torch.cat([turn @ stretch, uniform(2 * ranges.shift, 2, 1)], dim=2)


def random_controls(generator: np.random.Generator, count: int, grid: int, ranges: WarpRanges, share: float) -> Tensor:
    """(count, grid², 2) moved control points within `share` of the range."""
    shifts = generator.uniform(-1, 1, (count, grid**2, 2)) * 2 * ranges.control_shift * share
    return control_points(grid) + torch.from_numpy(shifts).float()


def restyle(picture: Tensor, mask: Tensor, generator: np.random.Generator) -> Tensor:
    """A masked (3, side, side) picture with other contrast, tint and shading, or flattened to its mask.

    A network that saw only pairs of equal appearance would be lost between H&E and T2.
    """
    if generator.random() < 0.15:
        return mask.expand(3, -1, -1)
    grey = picture.mean(dim=0, keepdim=True)
    if generator.random() < 0.5:
        grey = (1 - grey) * mask
    grey = grey * generator.uniform(0.2, 1) + generator.uniform(0, 0.3)
    for cells in (6, 20, 60, 120):
        noise = torch.from_numpy(generator.normal(size=(1, 1, cells, cells)) * generator.uniform(0, 0.13)).float()
        grey = grey + functional.interpolate(noise, picture.shape[1:], mode="bicubic")[0]
    grey = grey.clamp(0, 1)
    if generator.random() < 0.5:
        return grey.expand(3, -1, -1) * mask
    stain = (
        torch.tensor([0.75, 0.35, 0.6])[:, None, None] + torch.from_numpy(generator.normal(0, 0.06, (3, 1, 1))).float()
    )
    return (stain + (1 - stain) * grey).clamp(0, 1) * mask
