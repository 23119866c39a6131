"""A U-Net over axial slices that exchange features with their neighbours, so that a stack may have any length."""

import torch
from torch import Tensor, nn
from torch.nn import functional

STRIDE = 16
"""Slices' sides must be multiples of this."""


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs, momentum=0.02), nn.ReLU(inplace=True))


class _Exchange(nn.Module):
    """Adds what the slices below and above have to say, then refines the sum within the slice."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.upwards = nn.Conv2d(width, width, 1, bias=False)
        self.downwards = nn.Conv2d(width, width, 1, bias=False)
        self.refine = _layer(width, width)

    def forward(self, features: Tensor, joined: Tensor) -> Tensor:
        links = joined.to(features.dtype).view(-1, 1, 1, 1)
        heard = features.clone()
        heard[1:] += (self.upwards(features)[:-1]) * links
        heard[:-1] += (self.downwards(features)[1:]) * links
        refined: Tensor = features + self.refine(heard)
        return refined


class GlandNetwork(nn.Module):
    def __init__(self, widths: tuple[int, ...] = (32, 48, 80, 128)) -> None:
        super().__init__()
        finest, *coarser = widths
        self.stem = nn.Sequential(_layer(1, finest, 4, 2), _layer(finest, finest))
        self.shrink = nn.ModuleList(_layer(fine, coarse, 3, 2) for fine, coarse in zip(widths, coarser, strict=False))
        self.descend = nn.ModuleList(_Exchange(width) for width in coarser)
        self.ascend = nn.ModuleList(_Exchange(width) for width in coarser)
        self.narrow = nn.ModuleList(_layer(coarse, fine, 1) for fine, coarse in zip(widths, coarser, strict=False))
        self.head = nn.Sequential(_layer(finest, finest), nn.Conv2d(finest, 2, 1))

    def forward(self, contrast: Tensor, joined: Tensor) -> Tensor:
        """Logits `[slice, 2, y, x]` of the gland, and of the peripheral zone within it.

        `contrast` is `[slice, y, x]` and may hold several stacks: `joined` says if each slice touches the next.
        """
        features = self.stem((2 * torch.tanh(contrast / 2))[:, None]).contiguous(memory_format=torch.channels_last)
        skipped = []
        for shrink, exchange in zip(self.shrink, self.descend, strict=True):
            skipped.append(features)
            features = exchange(shrink(features), joined)
        for level in reversed(range(len(skipped))):
            features = self.narrow[level](self.ascend[level](features, joined))
            features = skipped[level] + functional.interpolate(features, scale_factor=2.0)
        logits = self.head(features).float().contiguous()
        smooth: Tensor = functional.interpolate(logits, scale_factor=2.0, mode="bilinear")
        return smooth
