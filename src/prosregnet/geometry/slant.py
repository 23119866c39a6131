"""Parallel planes at a slant to the MRI's slices."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from prosregnet.geometry.affine import Array, affine_from
from prosregnet.geometry.levels import Level
from prosregnet.geometry.planes import AxialStack, SlicePlane


@dataclass(frozen=True, eq=False)
class Slant:
    stack: AxialStack
    lean_deg: Array
    """How far the normal leans from the slices' own, towards the patient's left and towards the back."""

    @classmethod
    def facing(cls, stack: AxialStack, normal_lps: ArrayLike) -> Self:
        """A normal and its opposite describe the same planes."""
        normal = np.asarray(normal_lps, float) @ stack.plane(0).plane_to_lps[:3, :3]
        normal *= np.copysign(1, normal[2])
        sideways = np.linalg.norm(normal[:2])
        return cls(stack, normal[:2] / (sideways or 1) * np.degrees(np.arctan2(sideways, normal[2])))

    @property
    def tilt_deg(self) -> float:
        return float(np.linalg.norm(self.lean_deg))

    @cached_property
    def axes(self) -> Array:
        """In LPS: the planes' `x`, `y` and normal, as columns."""
        turn = cv2.Rodrigues(np.radians([-self.lean_deg[1], self.lean_deg[0], 0]))[0]
        return np.asarray(self.stack.plane(0).plane_to_lps[:3, :3] @ turn)

    @property
    def normal_lps(self) -> Array:
        return self.axes[:, 2]

    def level(self, height_mm: float, thickness_mm: float) -> Level:
        """All have their origins on one normal, so that their millimetres agree."""
        corner = self.stack.plane(0).to_lps([0, 0])
        origin = corner + (height_mm - corner @ self.normal_lps) * self.normal_lps
        return Level(SlicePlane(affine_from(self.axes, origin)), thickness_mm)
