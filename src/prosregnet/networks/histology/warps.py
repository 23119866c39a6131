"""Affine and thin-plate-spline maps of the square, in torch. Parameters are batched along their first axis."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from prosregnet.geometry.square import square_centres


def square_points(side: int) -> Tensor:
    return torch.from_numpy(square_centres(side)).float()


def control_points(grid: int) -> Tensor:
    """The spline's control points at rest, which are also its identity parameters."""
    steps = torch.linspace(-1, 1, grid)
    return torch.cartesian_prod(steps, steps).flip(1)


def affine_map(matrices: Tensor, points: Tensor) -> Tensor:
    """Apply (n, 2, 3) matrices to (m, 2) or (n, m, 2) points."""
    return points @ matrices[..., :2].mT + matrices[:, None, :, 2]


def spline_basis(points: Tensor, grid: int) -> Tensor:
    """The weights by which moved control points, (n, grid², 2), give these points' places: `basis @ controls`."""
    terms = _spline_terms(points, control_points(grid).to(points))
    return terms @ _spline_solution(grid).to(points)


def resample(pictures: Tensor, places: Tensor) -> Tensor:
    """Sample (n, channels, h, w) pictures at (n, side², 2) places in their squares."""
    side = round(places.shape[1] ** 0.5)
    return functional.grid_sample(pictures, places.reshape(-1, side, side, 2), align_corners=False)


def _spline_terms(points: Tensor, controls: Tensor) -> Tensor:
    squared = (points[..., :1] - controls[:, 0]).square() + (points[..., 1:] - controls[:, 1]).square()
    return torch.cat([squared * squared.clamp_min(1e-12).log(), torch.ones_like(points[..., :1]), points], dim=-1)


@cache
@torch.inference_mode(False)
def _spline_solution(grid: int) -> Tensor:
    controls = control_points(grid).double()
    terms = _spline_terms(controls, controls)
    system = torch.cat([terms, functional.pad(terms[:, -3:].T, (0, 3))])
    solution: Tensor = torch.linalg.inv(system)[:, :-3]
    return solution
