"""A small U-Net that predicts a dense field, after Balakrishnan et al. (2019) and Dalca et al. (2019)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from prosregnet.networks.histology.pair_network import LAYERS, PairNetwork
from prosregnet.networks.histology.warps import square_points

_SQUARINGS = 4
_STEP = 0.05


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, padding=1), nn.LeakyReLU(0.2, inplace=True))


class VoxelMorph(PairNetwork):
    """A warp is a field of shifts, (2, side / 4, side / 4). Being the flow of a velocity, it resists folding."""

    side = 96

    def __init__(self, width: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(_convolution(LAYERS, width // 2, 2), _convolution(width // 2, width, 2))
        self.down = nn.ModuleList(_convolution(width, width, 2) for _ in range(3))
        self.bottom = _convolution(width, width)
        self.up = nn.ModuleList(_convolution(2 * width, width) for _ in range(3))
        self.velocity = nn.Conv2d(width, 2, 3, padding=1)
        nn.init.zeros_(self.velocity.weight)

    def forward(self, pairs: Tensor) -> Tensor:
        skips = [self.stem(pairs.contiguous(memory_format=torch.channels_last))]
        for layer in self.down:
            skips.append(layer(skips[-1]))
        features = self.bottom(skips.pop())
        for layer in self.up:
            features = layer(torch.cat([functional.interpolate(features, scale_factor=2.0), skips.pop()], dim=1))
        return _flow(_STEP * self.velocity(features))

    def places(self, warps: Tensor, points: Tensor) -> Tensor:
        return points + _shifts_at(warps, points.expand(len(warps), -1, -1)).mT

    def roughness(self, warps: Tensor) -> Tensor:
        """The mean squared gradient of the shifts."""
        gradients = [warps.diff(dim=axis) * warps.shape[axis] / 2 for axis in (2, 3)]
        return torch.stack([each.square().mean() for each in gradients]).mean()


def _flow(velocities: Tensor) -> Tensor:
    """Integrate by scaling and squaring."""
    nodes = square_points(velocities.shape[-1]).to(velocities)
    shifts: Tensor = velocities.contiguous() / 2**_SQUARINGS
    for _ in range(_SQUARINGS):
        shifts = shifts + _shifts_at(shifts, nodes + shifts.flatten(2).mT).view_as(shifts)
    return shifts


def _shifts_at(fields: Tensor, points: Tensor) -> Tensor:
    """(n, 2, m). Beyond its outermost nodes a field keeps their values."""
    # Clamping stands in for border padding, which Apple's GPUs lack.
    last_node = 1 - 1 / fields.shape[-1]
    return functional.grid_sample(fields, points.clamp(-last_node, last_node)[:, None], align_corners=False)[:, :, 0]
