"""Homogeneous matrices acting on points whose coordinates lie along the last axis."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Mask = NDArray[np.bool_]


def apply_affine(matrix: Array, points: ArrayLike) -> Array:
    mapped: Array = np.asarray(points, dtype=float) @ matrix[:-1, :-1].T + matrix[:-1, -1]
    return mapped


def affine_from(linear: ArrayLike, offset: ArrayLike = 0.0) -> Array:
    """The matrix of `x -> linear @ x + offset`."""
    linear = np.asarray(linear, dtype=float)
    matrix = np.eye(len(linear) + 1)
    matrix[:-1, :-1] = linear
    matrix[:-1, -1] = offset
    return matrix


def fit_affine(source: Array, target: Array) -> Array:
    """The least-squares affine that takes (n, d) source points to their targets."""
    solution = np.linalg.lstsq(np.column_stack([source, np.ones(len(source))]), target, rcond=None)[0]
    return affine_from(solution[:-1].T, solution[-1])


def screen_turn(degrees: float) -> Array:
    """A 2D turn about the origin that looks anticlockwise on a screen, where y points down."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return affine_from([[cos, sin], [-sin, cos]])


def resized_to_original(resized_size: ArrayLike, original_size: ArrayLike) -> Array:
    """From the pixels of a resized copy of a picture to the original's, both centred on integers."""
    scale = np.divide(original_size, resized_size)
    return affine_from(np.diag(scale), (scale - 1) / 2)


def pixel_centres(width: int, height: int) -> Array:
    """The `x, y` of every pixel, shaped (height, width, 2)."""
    return np.stack(np.meshgrid(np.arange(width, dtype=float), np.arange(height, dtype=float)), axis=-1)


def square_lattice(reach: float, count: int) -> Array:
    """`count` by `count` points from -`reach` to `reach`, shaped (n, 2). The second coordinate runs fastest."""
    return np.indices((count, count)).reshape(2, -1).T * (2 * reach / (count - 1)) - reach
