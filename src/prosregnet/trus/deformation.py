"""The smooth ways in which a gland gives way to the probe.

Tissue flows along a weighted sum of modes, in one midpoint step, which keeps volume far better than a plain shift. The
modes are the first terms of a Gaussian process, in units of the gland's radius, and fade away from the gland.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np
from scipy.special import factorial

from prosregnet.geometry.affine import Array, affine_from
from prosregnet.geometry.fields import Field, edge_fade
from prosregnet.geometry.transform import Transform
from prosregnet.trus.pose import SPHERE_RADIUS_MM, rigid_slopes, sphere_points

_ORDER = 5
_POWERS = np.array([each for each in product(range(_ORDER + 1), repeat=3) if sum(each) <= _ORDER])
WEIGHTS = 3 * len(_POWERS)
MIRRORED_WEIGHTS: Array = np.outer([-1, 1, 1], (-1.0) ** _POWERS[:, 0]).ravel()
"""The signs that mirror a deformation left to right."""

# In radii. Chosen by cross-validation over the training pairs.
_REACH = 0.8
_AMPLITUDE = 0.12
_VOLUME_CHANGE = 0.04
_RIGID_PART = 0.03
_PRESSURE_SPREAD = 0.5

_LATTICE = np.linspace(-2.5, 2.5, 35)
_FADING_NODES = 7
_LEAST_SIZE_CHANGE = 0.2


@dataclass(frozen=True, eq=False)
class Deformation:
    """It is held in the ultrasound's space, where the probe presses, so it goes with any pose."""

    weights: Array
    gland_to_trus: Array
    radius_mm: float

    @cached_property
    def field(self) -> Field:
        """Shifts of ultrasound points, weakened as far as needed for them to fold nowhere."""
        by_power, modes = np.zeros((*[_ORDER + 1] * 3, 3)), _along_axis(_LATTICE)
        by_power[tuple(_POWERS.T)] = self.weights.reshape(3, -1).T
        shifts = self.radius_mm * np.einsum("abcd,xa,yb,zc->zyxd", by_power, modes, modes, modes, optimize=True)
        shifts = (shifts @ self.gland_to_trus[:3, :3].T) * edge_fade(shifts.shape, _FADING_NODES)
        lattice_mm = self.radius_mm * _LATTICE
        flow = Field(self.gland_to_trus @ affine_from(np.diff(lattice_mm)[0] * np.eye(3), lattice_mm[0]), shifts)
        field = Field(flow.node_to_frame, flow.at(flow.nodes + shifts / 2))
        while field.size_changes().min() < _LEAST_SIZE_CHANGE:
            field = Field(field.node_to_frame, 0.9 * field.shifts)
        return field

    def after(self, pose: Transform) -> Transform:
        on_mr = Field(np.linalg.solve(pose.affine, self.field.node_to_frame), self.field.shifts @ pose.affine[:3, :3])
        return Transform(pose.affine, on_mr)


def mode_slopes(points_radii: Array) -> Array:
    """How far each weight moves each point, in radii, shaped (n, 3, weights)."""
    modes = _modes(points_radii)
    return np.asarray(np.eye(3)[:, :, None] * modes[:, None, None]).reshape(len(modes), 3, WEIGHTS)


def halfway(points_radii: Array, weights: Array) -> Array:
    """Where the flow is read that moves these points."""
    return np.asarray(points_radii + _modes(points_radii) @ weights.reshape(3, -1).T / 2)


def weight_covariance(pressure: Array) -> Array:
    """How deformations vary about the usual one: in how hard the probe presses, and in any way that keeps volume."""
    return np.asarray(_free_covariance() + _PRESSURE_SPREAD**2 * np.outer(pressure, pressure))


def _modes(points_radii: Array) -> Array:
    along = _along_axis(points_radii)
    return np.asarray(along[:, 0, _POWERS[:, 0]] * along[:, 1, _POWERS[:, 1]] * along[:, 2, _POWERS[:, 2]])


def _along_axis(places_radii: Array) -> Array:
    places, powers = places_radii[..., None] / _REACH, np.arange(_ORDER + 1)
    return np.asarray(np.exp(-(places**2) / 2) * places**powers / np.sqrt(factorial(powers)))


@cache
def _free_covariance() -> Array:
    cube = np.array(list(product(np.linspace(-1.2, 1.2, 9), repeat=3)))
    inside, probe = cube[np.linalg.norm(cube, axis=1) < 1.25], 1e-4 * np.eye(3)
    divergence = sum((mode_slopes(inside + probe[axis]) - mode_slopes(inside))[:, axis] for axis in range(3)) / 1e-4
    # What moves the whole capsule belongs to the pose.
    capsule = sphere_points(np.zeros(3)) / SPHERE_RADIUS_MM
    rigid = np.linalg.pinv(rigid_slopes(capsule).reshape(-1, 6)) @ mode_slopes(capsule).reshape(-1, WEIGHTS)
    penalties = np.vstack([divergence / _VOLUME_CHANGE / np.sqrt(len(inside)), rigid / _RIGID_PART])
    return np.linalg.inv(np.eye(WEIGHTS) / _AMPLITUDE**2 + penalties.T @ penalties)
