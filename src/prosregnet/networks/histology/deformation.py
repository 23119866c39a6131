"""A Gaussian model of how a gland's square on the MRI maps to its square on the section.

A map is `point + modes(point) @ code`, with a column of the code for each axis. Before anything is observed, the
code is standard normal. Each mode is an affine plus a lattice of Gaussian bumps.
"""

from functools import cache

import numpy as np

from prosregnet.geometry.affine import Array, square_lattice
from prosregnet.networks.arrays import DeviceArray, device_of, library_of, sent

MODES = 64
_BUMPS_ACROSS = 11
_BUMP_WIDTH = 0.9 * 2 / (_BUMPS_ACROSS - 1)
# Standard deviations of the affine, of bumps that move together within _BROAD_REACH, and of single bumps.
_AFFINE, _BROAD, _FINE = 0.06, 0.02, 0.017
_BROAD_REACH = 0.5


def modes(points: DeviceArray) -> DeviceArray:
    """(..., 2) points to (..., MODES)."""
    return _basis(points) @ _mode_weights(device_of(points))


def deform(code: Array, points: Array) -> Array:
    """Map (m, 2) points by one (MODES, 2) code, without building the whole basis."""
    weights, (across, down) = _mode_weights("cpu") @ code, _bumps(sent(points.T, "cpu"))
    shifts = [np.einsum("mi,mi->m", down @ each.reshape(_BUMPS_ACROSS, -1), across) for each in weights[3:].T]
    moved: Array = points + weights[0] + points @ weights[1:3] + np.column_stack(shifts)
    return moved


def least_area_changes(codes: Array) -> Array:
    """The smallest Jacobian determinant of each of (n, MODES, 2) codes, out to where the bumps have faded."""
    (xx, xy), (yx, yy) = (codes.transpose(2, 0, 1) @ slopes.T for slopes in _mode_slopes())
    least: Array = ((1 + xx) * (1 + yy) - xy * yx).min(axis=1)
    return least


def _bumps(coordinates: DeviceArray) -> DeviceArray:
    # The floor keeps far points from giving denormal numbers, which are very slow to multiply.
    offsets = coordinates[..., None] - _centres(device_of(coordinates))
    return library_of(offsets).exp((offsets**2 * (-0.5 / _BUMP_WIDTH**2)).clip(min=-20))


def _basis(points: DeviceArray) -> DeviceArray:
    xp, lattice = library_of(points), _bumps(points[..., 1])[..., :, None] * _bumps(points[..., 0])[..., None, :]
    bumps = lattice.reshape(*points.shape[:-1], _BUMPS_ACROSS**2)
    return xp.concatenate([xp.ones_like(points[..., :1]), points, bumps], axis=-1)


@cache
def _centres(device: str) -> DeviceArray:
    return sent(np.linspace(-1, 1, _BUMPS_ACROSS), device)


@cache
def _mode_weights(device: str) -> DeviceArray:
    """The modes of the prior that move the gland most."""
    if device != "cpu":
        return sent(_mode_weights("cpu"), device)
    centres = square_lattice(1, _BUMPS_ACROSS)
    covariance = np.diag([_AFFINE**2] * 3 + [_FINE**2] * len(centres))
    covariance[3:, 3:] += _BROAD**2 * np.exp(-0.5 * ((centres[:, None] - centres) ** 2).sum(axis=2) / _BROAD_REACH**2)
    root, points = np.linalg.cholesky(covariance), square_lattice(0.9, 25)
    motion = _basis(points[np.linalg.norm(points, axis=1) < 1.1]) @ root
    return sent(root @ np.linalg.eigh(motion.T @ motion)[1][:, -MODES:], device)


@cache
def _mode_slopes() -> list[Array]:
    points, nudge = sent(square_lattice(1.6, 65), "cpu"), 0.005
    return [(modes(points + each) - modes(points - each)) / (2 * nudge) for each in sent(nudge * np.eye(2), "cpu")]
