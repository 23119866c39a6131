"""The smoothest transform that takes places on the fixed slide to where they were seen on the moving one."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Self

import numpy as np
from scipy import linalg

from prosregnet.geometry.affine import Array, apply_affine, fit_affine
from prosregnet.geometry.fields import Field
from prosregnet.geometry.slide_transform import SlideTransform

_CORNERS = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
_TENSION = 5.0
"""Beside a bending penalty of 1. It levels the field off away from the tissue."""


@dataclass(frozen=True)
class Sightings:
    """In level-0 pixels."""

    on_fixed: Array
    on_moving: Array
    precisions: Array
    """(n, 2, 2), per square fixed pixel. Along a straight edge, a sighting says nothing."""

    def __add__(self, other: Self) -> "Sightings":
        return Sightings(
            *(np.concatenate(both) for both in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty((0, 2)), np.empty((0, 2)), np.empty((0, 2, 2)))


def fit_bend(affine: Array, seen: Sightings, extent: float, nodes_across: int, stiffness: float) -> SlideTransform:
    """Weighted least squares with a thin-plate penalty. The affine of the answer is the one nearest to the whole."""
    low, span = seen.on_fixed.min(axis=0), np.ptp(seen.on_fixed, axis=0)
    spacing = max(extent / nodes_across, span.max() / (3 * nodes_across))
    margin = 1 + nodes_across // 12
    columns, rows = (np.ceil(span / spacing).astype(int) + 2 * margin + 1).tolist()
    origin = low - margin * spacing
    index = (seen.on_fixed - origin) / spacing
    corners = np.floor(index).astype(int)[:, None] + _CORNERS
    weights, nodes = np.prod(1 - np.abs(index[:, None] - corners), axis=2), corners @ (1, columns)
    wanted = apply_affine(np.linalg.inv(affine), seen.on_moving) - seen.on_fixed

    unknowns = (2 * nodes[..., None] + (0, 1)).reshape(-1, 8)
    pulls = weights[..., None] * np.einsum("nab,nb->na", seen.precisions, wanted)[:, None]
    later, earlier = np.tril_indices(8)
    products = weights[:, later // 2] * weights[:, earlier // 2] * seen.precisions[:, later % 2, earlier % 2]
    bending, tension = _roughness(columns, rows)
    places = (unknowns[:, later] - unknowns[:, earlier]) * bending.shape[1] + unknowns[:, earlier]
    normal: Array = np.bincount(places.ravel(), products.ravel(), bending.size).reshape(bending.shape)
    normal += stiffness / spacing**2 * (bending + _TENSION * (spacing / extent) ** 2 * tension)
    normal[0] += 1e-6 / spacing**2
    pull = np.bincount(unknowns.ravel(), pulls.ravel(), bending.shape[1])
    shifts = linalg.solveh_banded(normal, pull, lower=True, check_finite=False).reshape(rows, columns, 2)

    bend = Field.regular(origin, spacing, shifts)
    tissue = seen.on_fixed[:: len(seen.on_fixed) // 2000 + 1]
    # Points beside the tissue keep a needle core's affine from shearing freely.
    tissue = np.concatenate([tissue, bend.nodes.reshape(-1, 2)[[0, columns - 1, -columns, -1]]])
    nearest = fit_affine(tissue, bend.move(tissue))
    rest = apply_affine(np.linalg.inv(nearest), bend.nodes + shifts) - bend.nodes
    return SlideTransform(affine @ nearest, Field.regular(origin, spacing, rest))


@lru_cache(maxsize=4)
def _roughness(columns: int, rows: int) -> tuple[Array, Array]:
    """Of bending and of tension, as the lower bands of matrices over each node's x and y in turn."""

    def squared_difference(down: int, across: int) -> Array:
        by_row, by_column = (np.diff(np.eye(n), order, axis=0) for n, order in ((rows, down), (columns, across)))
        by_row, by_column = by_row.T @ by_row, by_column.T @ by_column
        bands = np.zeros((4 * columns + 4, rows, columns, 2))
        for below, beside in product(range(down + 1), range(-across, across + 1)):
            if (offset := below * columns + beside) >= 0:
                band = np.outer(by_row.diagonal(below), by_column.diagonal(beside))
                bands[2 * offset, : rows - below, max(-beside, 0) : columns - max(beside, 0)] += band[..., None]
        return bands.reshape(len(bands), -1)

    bending = squared_difference(2, 0) + 2 * squared_difference(1, 1) + squared_difference(0, 2)
    return bending, squared_difference(1, 0) + squared_difference(0, 1)
