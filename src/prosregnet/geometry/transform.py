"""The one family of transforms that all three jobs use."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.fields import Field


@dataclass(frozen=True, eq=False)
class Transform:
    """Fixed to moving, in 2D or 3D: a point is moved by `field`, if there is one, and then goes through `affine`."""

    affine: Array
    field: Field | None = None

    def fixed_to_moving(self, points: ArrayLike) -> Array:
        points = np.asarray(points, dtype=float)
        return apply_affine(self.affine, self.field.move(points) if self.field else points)

    def moving_to_fixed(self, points: ArrayLike) -> Array:
        moved = apply_affine(np.linalg.inv(self.affine), points)
        return self.field.move_back(moved) if self.field else moved

    @property
    def scale(self) -> float:
        """Moving units per fixed unit, on average."""
        return float(abs(np.linalg.det(self.affine)) ** (1 / (len(self.affine) - 1)))

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.affine) < 0)

    @property
    def stretch(self) -> float:
        """The longest axis of the affine over its shortest; 1 for a similarity."""
        return float(np.linalg.cond(self.affine[:-1, :-1]))

    @property
    def is_rigid(self) -> bool:
        linear = self.affine[:-1, :-1]
        return not self.field and np.allclose(linear.T @ linear, np.eye(len(linear)), atol=2e-3) and not self.mirrored
