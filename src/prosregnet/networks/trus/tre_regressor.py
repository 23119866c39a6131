"""The two-channel network of Haskins et al. 2019, which reads the registration error from an overlaid pair."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from prosregnet.networks.trus.gland_fields import brightness

PAIR_VOXELS = 24
PAIR_SPACING_MM = 3.0
MAX_ERROR_MM = 20.0


def _convolutions(*channels: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for index in range(len(channels) - 1):
        convolution = nn.Conv3d(channels[index], channels[index + 1], 3, padding=1)
        nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")
        layers += [convolution, nn.ReLU()]
    return nn.Sequential(*layers)


class TreRegressor(nn.Module):
    """Nine stride-1 convolutions, with batch normalisation after the second and after the skip connection."""

    def __init__(self) -> None:
        super().__init__()
        self.low = nn.Sequential(_convolutions(2, 8), nn.MaxPool3d(2), _convolutions(8, 16), nn.BatchNorm3d(16))
        self.high = nn.Sequential(_convolutions(16, 16), nn.MaxPool3d(2), _convolutions(16, 32, 32, 32, 32))
        self.joined = nn.Sequential(nn.BatchNorm3d(48), _convolutions(48, 32), nn.MaxPool3d(2), _convolutions(32, 32))
        self.error = nn.Linear(32 * (PAIR_VOXELS // 8) ** 3, 1)
        nn.init.zeros_(self.error.weight)

    def forward(self, pairs: Tensor) -> Tensor:
        """From cubes shaped ``[n, (MR, ultrasound), z, y, x]`` to n errors in millimetres."""
        low = self.low(brightness(pairs).contiguous(memory_format=torch.channels_last_3d))
        joined = self.joined(torch.cat([functional.max_pool3d(low, 2), self.high(low)], dim=1))
        error_mm: Tensor = MAX_ERROR_MM / 2 + self.error(joined.flatten(1))[:, 0]
        return error_mm
