"""Where the voxels of a volume lie in the patient."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from prosregnet.geometry.affine import Array


@dataclass(frozen=True, eq=False)
class VolumeGrid:
    """Voxel counts along `i, j, k`, and the 4 × 4 matrix from voxel centres to LPS. Arrays are indexed `[k, j, i]`."""

    size: tuple[int, ...]
    index_to_lps: Array

    def __post_init__(self) -> None:
        if len(self.size) != 3 or self.index_to_lps.shape != (4, 4):
            raise ValueError("A volume grid needs three sizes and a 4 × 4 matrix.")

    @property
    def shape(self) -> tuple[int, ...]:
        return self.size[::-1]

    @cached_property
    def lps_to_index(self) -> Array:
        return np.linalg.inv(self.index_to_lps)

    @property
    def origin_lps(self) -> Array:
        return self.index_to_lps[:3, 3]

    @cached_property
    def spacing_mm(self) -> Array:
        spacing: Array = np.linalg.norm(self.index_to_lps[:3, :3], axis=0)
        return spacing

    @cached_property
    def direction(self) -> Array:
        """Unit vectors of the `i, j, k` axes, as columns."""
        direction: Array = self.index_to_lps[:3, :3] / self.spacing_mm
        return direction

    def matches(self, other: "VolumeGrid") -> bool:
        return self.size == other.size and np.allclose(self.index_to_lps, other.index_to_lps, rtol=0, atol=1e-4)
