"""What the networks that look at both pictures at once have in common."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

LAYERS = 4
"""The fixed picture in grey, its mask, the moving picture in grey, and its mask."""


class PairNetwork(nn.Module, ABC):
    """Takes (n, LAYERS, side, side) pairs, and gives for each a warp from the fixed square to the moving one."""

    side: int

    @abstractmethod
    def places(self, warps: Tensor, points: Tensor) -> Tensor:
        """Where each warp takes (m, 2) points, which may lie outside the square: (n, m, 2)."""

    @abstractmethod
    def roughness(self, warps: Tensor) -> Tensor:
        """The penalty that training adds to the pictures' difference, averaged over the warps."""
