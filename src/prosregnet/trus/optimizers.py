"""Searches over the six numbers of a rigid step. A cost takes (n, 6) steps at once and gives n values."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from scipy import optimize

from prosregnet.geometry.affine import Array

Cost = Callable[[Array], Array]

SEARCH_RADIUS = np.array([20.0, 20.0, 20.0, 30.0, 30.0, 30.0])
"""Millimetres, then degrees."""
POPULATION = 5
GENERATIONS = 13
# A degree moves the gland's surface about a third of a millimetre; equal scales spare BFGS most of its steps.
_UNIT = np.array([1.0, 1.0, 1.0, 3.0, 3.0, 3.0])
# Wide enough to see past the ripple that interpolation leaves in every metric.
_GRADIENT_STEP_MM = 0.25
_MAX_BFGS_GRADIENTS = 30
_MAX_POWELL_EVALUATIONS = 400
_SETTLED_MM = 0.02


class _Settled(Exception):
    """Ends a line search that would go on polishing by hundredths of a millimetre."""


def evolve(cost: Cost, seed: int) -> Array:
    """Differential evolution, cut short as in DINO. Each generation is scored as one batch."""
    found = optimize.differential_evolution(
        lambda steps: cost(steps.T),
        optimize.Bounds(-SEARCH_RADIUS, SEARCH_RADIUS),
        popsize=POPULATION,
        maxiter=GENERATIONS,
        polish=False,
        x0=np.zeros(6),
        seed=seed,
        vectorized=True,
        updating="deferred",
    )
    return np.asarray(found.x)


def bfgs(cost: Cost, start: Array) -> Array:
    """Quasi-Newton descent, with each value and its central differences scored as one batch."""
    offsets = _GRADIENT_STEP_MM * np.concatenate([np.zeros((1, 6)), np.eye(6), -np.eye(6)])
    visited: list[tuple[float, Array]] = []

    def value_and_gradient(place: Array) -> tuple[float, Array]:
        if len(visited) >= _MAX_BFGS_GRADIENTS or (visited and np.abs(place - visited[-1][1]).max() < _SETTLED_MM):
            raise _Settled
        values = cost((place + offsets) * _UNIT) / scale
        visited.append((values[0], place.copy()))
        return values[0], (values[1:7] - values[7:]) / (2 * _GRADIENT_STEP_MM)

    # The metrics' units differ a thousandfold; a unit gradient at the start makes the first step a millimetre in each.
    around = cost(start + offsets[1:] * _UNIT)
    scale = max(float(np.linalg.norm(around[:6] - around[6:])) / (2 * _GRADIENT_STEP_MM), 1e-12)
    with suppress(_Settled):
        optimize.minimize(value_and_gradient, start / _UNIT, jac=True, method="BFGS")
    return np.asarray(min(visited, key=lambda visit: visit[0])[1] * _UNIT)


def powell(cost: Cost, start: Array) -> Array:
    found = optimize.minimize(
        lambda place: float(cost(place[None] * _UNIT)[0]),
        start / _UNIT,
        method="Powell",
        options={"xtol": 1e-2, "maxfev": _MAX_POWELL_EVALUATIONS},
    )
    return np.asarray(found.x * _UNIT)
