"""A squeeze-and-excitation ResNet that regresses a thin-plate spline."""

from functools import cache

import torch
from torch import Tensor, nn

from prosregnet.networks.histology.pair_network import LAYERS, PairNetwork
from prosregnet.networks.histology.warps import control_points, spline_basis, square_points

BLOCKS_BY_DEPTH = {
    10: (1, 1, 1, 1),
    18: (2, 2, 2, 2),
    34: (3, 4, 6, 3),
    50: (3, 4, 6, 3),
    101: (3, 4, 23, 3),
    152: (3, 8, 36, 3),
}
_FEATURE_SIDE = 7
_HEAD_CHANNELS = 32
_SQUEEZE_RATIO = 16
_STEP = 0.02
_BENDING_SIDE = 40


def _convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    padding = (size - 1) // 2 if size % 2 else 0
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, padding, bias=False), nn.BatchNorm2d(outputs))


class SqueezeExcitation(nn.Module):
    """Scales each channel by a gate computed from the means of all channels."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(4, channels // _SQUEEZE_RATIO)
        self.gate = nn.Sequential(nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, channels), nn.Sigmoid())

    def forward(self, features: Tensor) -> Tensor:
        gates: Tensor = self.gate(features.mean(dim=(2, 3)))
        return features * gates[..., None, None]


class _Block(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, bottleneck: bool, squeeze: bool) -> None:
        super().__init__()
        self.outputs = 4 * width if bottleneck else width
        if bottleneck:
            shapes = [(inputs, width, 1, 1), (width, width, 3, stride), (width, self.outputs, 1, 1)]
        else:
            shapes = [(inputs, width, 3, stride), (width, width, 3, 1)]
        steps = [step for shape in shapes for step in (_convolution(*shape), nn.ReLU(inplace=True))]
        self.branch = nn.Sequential(*steps[:-1], SqueezeExcitation(self.outputs) if squeeze else nn.Identity())
        self.shortcut = _convolution(inputs, self.outputs, 1) if inputs != self.outputs else nn.Identity()
        self.stride = stride

    def forward(self, features: Tensor) -> Tensor:
        # On some processors, the gradient of a strided 1×1 convolution of a channels-last batch corrupts torch's heap.
        kept = features[..., :: self.stride, :: self.stride]
        return torch.relu(self.branch(features) + self.shortcut(kept))


class SeResNetTps(PairNetwork):
    """A warp is the moved control points, (grid², 2). `width` is the first layer's; a standard ResNet has 64."""

    side = 224
    rest: Tensor

    def __init__(self, depth: int, width: int, grid: int, squeeze: bool) -> None:
        super().__init__()
        self.grid = grid
        self.register_buffer("rest", control_points(grid), persistent=False)
        # One strided convolution reaches 56² for a tenth of the work of the usual 7×7 and pooling.
        self.body = nn.Sequential(_convolution(LAYERS, width, 4, 4), nn.ReLU(inplace=True))
        channels = width
        for layer, count in enumerate(BLOCKS_BY_DEPTH[depth]):
            for number in range(count):
                block = _Block(channels, width * 2**layer, 2 if layer and not number else 1, depth >= 50, squeeze)
                self.body.append(block)
                channels = block.outputs
        # Flattened rather than pooled, since a control point depends on where a feature lies.
        self.body.extend([_convolution(channels, _HEAD_CHANNELS, 1), nn.Flatten()])
        self.point_head = nn.Linear(_HEAD_CHANNELS * _FEATURE_SIDE**2, 2 * grid**2)
        self.weight_head = nn.Linear(2 * grid**2, grid**2)
        nn.init.zeros_(self.point_head.weight)
        nn.init.zeros_(self.point_head.bias)

    def forward(self, pairs: Tensor) -> Tensor:
        shifts: Tensor = self.point_head(self.body(pairs.contiguous(memory_format=torch.channels_last)))
        weights = torch.sigmoid(self.weight_head(shifts))
        controls: Tensor = self.rest + _STEP * weights[..., None] * shifts.unflatten(1, self.rest.shape)
        return controls

    def places(self, warps: Tensor, points: Tensor) -> Tensor:
        return spline_basis(points, self.grid) @ warps

    def roughness(self, warps: Tensor) -> Tensor:
        """The bending energy: the squared second derivatives, averaged over the square and both coordinates."""
        shifts = warps - self.rest
        return (shifts * (_bending_matrix(self.grid).to(shifts) @ shifts)).sum(dim=1).mean()


@cache
def _bending_matrix(grid: int) -> Tensor:
    basis = spline_basis(square_points(_BENDING_SIDE).double(), grid).unflatten(0, (_BENDING_SIDE, _BENDING_SIDE))
    energy: Tensor = basis.new_zeros(grid**2, grid**2)
    for first, second in ((0, 0), (0, 1), (1, 0), (1, 1)):
        derivative = basis.diff(dim=first).diff(dim=second).flatten(0, 1) * (_BENDING_SIDE / 2) ** 2
        energy += derivative.T @ derivative / len(derivative)
    return energy
