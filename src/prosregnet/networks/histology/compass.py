"""Reading how far a section is turned from where its textures lie."""

from functools import cache

import torch
from torch import Tensor, nn

from prosregnet.networks.histology.matcher import centred

HARMONICS = (1, 2, 3)
"""The first tells front from back; the others find the axis of symmetry more exactly."""
_ORDER = 3


class Compass(nn.Module):
    """A linear map from a view's `layout` to the cosine and sine of each harmonic of its anticlockwise turn."""

    weights: Tensor

    def __init__(self, weights: Tensor) -> None:
        super().__init__()
        self.register_buffer("weights", weights.float())

    def forward(self, layouts: Tensor) -> Tensor:
        """Each view's bearing, whose product with a turn's `waves` is how much the view looks turned so."""
        return layouts @ self.weights


def waves(turns_deg: Tensor) -> Tensor:
    angles = turns_deg.deg2rad()[..., None] * torch.tensor(HARMONICS)
    return torch.cat([angles.cos(), angles.sin()], dim=-1)


def layout(features: Tensor, cover: Tensor) -> Tensor:
    """The lowest spatial frequencies of each of (n, places, channels) features and of the gland's shape."""
    patterns = _patterns(round(cover.shape[1] ** 0.5), cover.device)
    # Centring the patterns gives the same sums as centring the features, which are fifty times as many.
    return torch.cat([(centred(patterns, cover).mT @ features).mT, cover[:, None] @ patterns], dim=1).flatten(1)


@cache
def _patterns(side: int, device: torch.device) -> Tensor:
    # The square's margin holds no gland, so the waves span only what lies inside it.
    steps = (torch.arange(side) + 0.5 - side / 12) / (side * 5 / 6)
    orders = [
        (down, across) for down in range(_ORDER + 1) for across in range(_ORDER + 1) if 0 < down + across <= _ORDER
    ]
    patterns = [
        torch.outer((torch.pi * down * steps).cos(), (torch.pi * across * steps).cos()) for down, across in orders
    ]
    return (torch.stack(patterns).flatten(1).T / side**2).to(device)
