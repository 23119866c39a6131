"""The network of Shao et al. (2021): matched backbone features, regressed to an affine and then a spline."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from prosregnet.networks.histology.spectral import SpectralConv2d
from prosregnet.networks.histology.warps import control_points

FEATURE_SIDE = 15


def correlate(fixed: Tensor, moving: Tensor) -> Tensor:
    """At each place of the fixed features, their likeness to every place of the moving ones."""
    likeness = fixed.flatten(2).mT @ moving.flatten(2)
    by_place: Tensor = functional.normalize(likeness.relu_(), dim=2).unflatten(1, fixed.shape[2:]).permute(0, 3, 1, 2)
    return by_place


class Stage(nn.Module):
    """Regresses the parameters of a map from the fixed square to the moving one."""

    identity: Tensor

    def __init__(self, identity: Tensor, step: float) -> None:
        super().__init__()
        self.register_buffer("identity", identity, persistent=False)
        self.step = step
        self.head = nn.Sequential(
            SpectralConv2d(FEATURE_SIDE**2, 128, 7),
            nn.BatchNorm2d(128),
            nn.ReLU(inplace=True),
            nn.Conv2d(128, 64, 5),
            nn.BatchNorm2d(64),
            nn.ReLU(inplace=True),
            nn.Flatten(),
            nn.Linear(64 * 5 * 5, identity.numel()),
        )

    def forward(self, fixed_features: Tensor, moving_features: Tensor) -> Tensor:
        prediction: Tensor = self.head(correlate(fixed_features, moving_features))
        parameters: Tensor = self.identity + self.step * prediction.unflatten(1, self.identity.shape)
        return parameters

    def both_ways(self, fixed_features: Tensor, moving_features: Tensor) -> Tensor:
        """The mean of the prediction and of the reverse one undone, in which the network's habits cancel."""
        there, back = self.forward(fixed_features, moving_features), self.forward(moving_features, fixed_features)
        return self.identity + (there - back) / 2


class Stages(nn.Module):
    """The trained part: an affine stage, and a spline stage with `grid` × `grid` control points."""

    def __init__(self, grid: int, step: float) -> None:
        super().__init__()
        self.grid = grid
        self.affine = Stage(torch.eye(2, 3), step)
        self.spline = Stage(control_points(grid), step)
