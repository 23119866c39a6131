"""Searches over the six numbers of a rigid step. A cost takes (n, 6) steps at once and gives n values."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import torch
from scipy import optimize
from torch import Tensor

from prosregnet.geometry.affine import Array
from prosregnet.trus.working.sampling import CPU, as_tensor

Cost = Callable[[Array], Array]

SEARCH_RADIUS = np.array([20.0, 20.0, 20.0, 30.0, 30.0, 30.0])
"""Millimetres, then degrees."""
POPULATION = 5
GENERATIONS = 13
_MUTATION, _CROSSOVER = (0.5, 1.0), 0.7
# A degree moves the gland's surface about a third of a millimetre; equal scales spare BFGS most of its steps.
_UNIT = np.array([1.0, 1.0, 1.0, 3.0, 3.0, 3.0])
# Wide enough to see past the ripple that interpolation leaves in every metric.
_GRADIENT_STEP_MM = 0.25
_MAX_BFGS_GRADIENTS = 30
_MAX_POWELL_EVALUATIONS = 400
_SETTLED_MM = 0.02


class _Settled(Exception):
    """Ends a line search that would go on polishing by hundredths of a millimetre."""


def evolve(cost: Callable[[Tensor], Tensor], seed: int, device: torch.device = CPU) -> Array:
    """Differential evolution (best/1/bin), cut short as in DINO. The population stays on the device until the end."""
    rng, count, radius = np.random.default_rng(seed), 6 * POPULATION, as_tensor(SEARCH_RADIUS, device)
    spread = (rng.random((count, 6)).argsort(axis=0) + rng.random((count, 6))) / count  # A Latin hypercube.
    members = as_tensor(np.vstack([np.zeros(6), 2 * spread[1:] - 1]), device)
    costs = cost(members * radius)
    for _ in range(GENERATIONS):
        one, other = torch.from_numpy(rng.random((count, count)).argsort(axis=0)[:2]).to(device)
        mutants = members[costs.argmin(dim=0, keepdim=True)] + rng.uniform(*_MUTATION) * (members[one] - members[other])
        mutants = torch.where(mutants.abs() <= 1, mutants, as_tensor(rng.uniform(-1, 1, (count, 6)), device))
        crossed = (rng.random((count, 6)) < _CROSSOVER) | (rng.integers(6, size=(count, 1)) == np.arange(6))
        trials = torch.lerp(members, mutants, as_tensor(crossed, device))
        trial_costs = cost(trials * radius)
        members = torch.where((trial_costs <= costs)[:, None], trials, members)
        costs = torch.minimum(trial_costs, costs)
    return np.asarray(members[costs.argmin(dim=0, keepdim=True)].cpu().numpy()[0] * SEARCH_RADIUS)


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
