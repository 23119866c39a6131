"""A Gaussian model of how a gland's square on the MRI maps to its square on the section.

A map is `point + modes(point) @ code`, with a column of the code for each axis. Before anything is observed, the
code is standard normal. Each mode is an affine plus a lattice of Gaussian bumps.
"""

from functools import cache

import torch
from torch import Tensor

MODES = 64
_BUMPS_ACROSS = 11
_BUMP_WIDTH = 0.9 * 2 / (_BUMPS_ACROSS - 1)
# Standard deviations of the affine, of bumps that move together within _BROAD_REACH, and of single bumps.
_AFFINE, _BROAD, _FINE = 0.06, 0.02, 0.017
_BROAD_REACH = 0.5


def modes(points: Tensor) -> Tensor:
    """(..., 2) points to (..., MODES)."""
    return _basis(points) @ _mode_weights(points.device)


def deform(code: Tensor, points: Tensor) -> Tensor:
    """Map (m, 2) points by one (MODES, 2) code, without building the whole basis."""
    weights = _mode_weights(code.device) @ code
    rows = (_bumps(points[:, 1]) @ weights[3:].reshape(_BUMPS_ACROSS, -1)).unflatten(1, (_BUMPS_ACROSS, 2))
    moved: Tensor = points + weights[0] + points @ weights[1:3] + (rows * _bumps(points[:, 0])[..., None]).sum(dim=1)
    return moved


def least_area_changes(codes: Tensor) -> Tensor:
    """The smallest Jacobian determinant of each of (n, MODES, 2) codes, out to where the bumps have faded."""
    (xx, xy), (yx, yy) = ((slopes @ codes).unbind(-1) for slopes in _mode_slopes(codes.device))
    return ((1 + xx) * (1 + yy) - xy * yx).amin(dim=1)


def _bumps(coordinates: Tensor) -> Tensor:
    # The floor keeps far points from giving denormal numbers, which are very slow to multiply.
    offsets = coordinates[..., None] - _centres(coordinates.device)
    return (-0.5 * (offsets / _BUMP_WIDTH).square()).clamp_min(-20).exp()


def _basis(points: Tensor) -> Tensor:
    lattice = _bumps(points[..., 1])[..., :, None] * _bumps(points[..., 0])[..., None, :]
    return torch.cat([torch.ones_like(points[..., :1]), points, lattice.flatten(-2)], dim=-1)


@cache
def _centres(device: torch.device | None = None) -> Tensor:
    return torch.linspace(-1, 1, _BUMPS_ACROSS, device=device)


@cache
def _mode_weights(device: torch.device) -> Tensor:
    """The modes of the prior that move the gland most."""
    if device.type != "cpu":
        return _mode_weights(torch.device("cpu")).to(device)
    centres = torch.cartesian_prod(_centres(), _centres()).double()
    broad = torch.exp(-0.5 * (torch.cdist(centres, centres) / _BROAD_REACH) ** 2)
    bumps = _BROAD**2 * broad + _FINE**2 * torch.eye(len(centres))
    root = torch.linalg.cholesky(torch.block_diag(_AFFINE**2 * torch.eye(3).double(), bumps))
    steps = torch.linspace(-0.9, 0.9, 25)
    points = torch.cartesian_prod(steps, steps)
    motion = _basis(points[points.norm(dim=1) < 1.1]).double() @ root
    weights: Tensor = (root @ torch.linalg.eigh(motion.T @ motion).eigenvectors[:, -MODES:]).float()
    return weights


@cache
def _mode_slopes(device: torch.device) -> tuple[Tensor, Tensor]:
    steps, nudge = torch.linspace(-1.6, 1.6, 65), 0.005
    points = torch.cartesian_prod(steps, steps)
    along_x, along_y = ((modes(points + each) - modes(points - each)) / (2 * nudge) for each in nudge * torch.eye(2))
    return along_x.to(device), along_y.to(device)
