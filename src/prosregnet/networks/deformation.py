"""A Gaussian model of how a gland's square on the MRI maps to its square on the section.

A map is `point + basis(point) @ weights`: an affine plus a lattice of Gaussian bumps. The weights are
`mean + modes @ code`, where the code is standard normal before anything is observed.
"""

import torch
from torch import Tensor, nn

BUMPS_ACROSS = 11
BASIS_SIZE = 3 + BUMPS_ACROSS**2
MODES = 120
_CENTRES = torch.linspace(-1, 1, BUMPS_ACROSS)
_BUMP_WIDTH = 0.9 * 2 / (BUMPS_ACROSS - 1)


def _bumps(coordinates: Tensor) -> Tensor:
    # The floor keeps far points from giving denormal numbers, which are very slow to multiply.
    return (-0.5 * ((coordinates[..., None] - _CENTRES) / _BUMP_WIDTH).square()).clamp_min(-20).exp()


def basis(points: Tensor) -> Tensor:
    """(..., 2) points to (..., BASIS_SIZE)."""
    lattice = _bumps(points[..., 1])[..., :, None] * _bumps(points[..., 0])[..., None, :]
    return torch.cat([torch.ones_like(points[..., :1]), points, lattice.flatten(-2)], dim=-1)


def deform(weights: Tensor, points: Tensor) -> Tensor:
    """Map (m, 2) points by one set of (BASIS_SIZE, 2) weights, without building the whole basis."""
    rows = (_bumps(points[:, 1]) @ weights[3:].reshape(BUMPS_ACROSS, -1)).unflatten(1, (BUMPS_ACROSS, 2))
    return points + weights[0] + points @ weights[1:3] + (rows * _bumps(points[:, 0])[..., None]).sum(dim=1)


def smooth_covariance(affine: float = 0.05, broad: float = 0.015, fine: float = 0.012, reach: float = 0.5) -> Tensor:
    """The covariance of flattened weights for smooth maps in general, before any are learned."""
    centres = torch.cartesian_prod(_CENTRES, _CENTRES)
    bumps = broad**2 * torch.exp(-0.5 * (torch.cdist(centres, centres) / reach) ** 2) + fine**2 * torch.eye(
        len(centres)
    )
    return torch.kron(torch.block_diag(affine**2 * torch.eye(3), bumps), torch.eye(2))


class DeformationModel(nn.Module):
    mean: Tensor
    modes: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(BASIS_SIZE, 2))
        self.register_buffer("modes", torch.zeros(BASIS_SIZE, 2, MODES))

    def set_to(self, mean: Tensor, covariance: Tensor) -> None:
        """Keep the modes of a distribution over flattened weights that move the gland most."""
        values, vectors = torch.linalg.eigh(covariance.double())
        root = (vectors * values.clamp_min(0).sqrt()).float()
        steps = torch.linspace(-0.9, 0.9, 25)
        points = torch.cartesian_prod(steps, steps)
        motion = (basis(points[points.norm(dim=1) < 1.1]) @ root.reshape(BASIS_SIZE, -1)).reshape(-1, len(root))
        self.mean.copy_(mean.view(BASIS_SIZE, 2))
        self.modes.copy_((root @ torch.linalg.svd(motion, full_matrices=False).Vh[:MODES].T).view_as(self.modes))

    def weights(self, codes: Tensor) -> Tensor:
        """(n, MODES) to (n, BASIS_SIZE, 2)."""
        return self.mean + (codes @ self.modes.flatten(0, 1).T).unflatten(1, (BASIS_SIZE, 2))

    def linearise(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Where the mean map takes (..., 2) points, and how each mode moves them, (..., 2, MODES)."""
        values = basis(points)
        return points + values @ self.mean, (values @ self.modes.flatten(1)).unflatten(-1, (2, MODES))
