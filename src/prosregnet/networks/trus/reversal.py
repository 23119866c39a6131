"""A network that sees whether an ultrasound is stored end for end, which a nearly round gland's fit does not show."""

import torch
from torch import Tensor, nn

from prosregnet.networks.trus.gland_fields import convolution_block, input_channels, typical_gland_mm


class ReversalNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(
            convolution_block(16, 24, stride=2),
            convolution_block(24, 24),
            convolution_block(24, 48, stride=2),
            convolution_block(48, 48),
        )
        self.logits = nn.Linear(48, 2)

    def forward(self, cubes: Tensor) -> Tensor:
        """For each cube about the gland, the logits that apex and base are swapped, and that front and back are."""
        typical_mm = typical_gland_mm().to(cubes.device).expand(len(cubes), -1, -1, -1)
        features = self.features(input_channels(cubes, typical_mm).movedim(-1, 1))
        logits: Tensor = self.logits(features.mean(dim=(2, 3, 4)))
        return logits


def reversed_copies(cube: Tensor) -> tuple[Tensor, Tensor]:
    """The cube with either, both or neither of those two axes reversed, and which were, as 0 or 1."""
    copies = torch.stack([cube, cube.flip(0), cube.flip(1), cube.flip(0, 1)])
    return copies, torch.tensor([[0.0, 0], [1, 0], [0, 1], [1, 1]], device=cube.device)
