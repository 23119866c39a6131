"""The mapping between two slides, in level-0 pixels with pixel centres at integers."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from prosregnet.geometry.affine import Array, affine_from, apply_affine, fit_affine
from prosregnet.geometry.fields import Field
from prosregnet.geometry.transform import Transform


@dataclass(frozen=True, eq=False)
class SlideTransform(Transform):
    """With the ways in which a person moves one slide over another."""

    @classmethod
    def of(cls, transform: Transform | None = None) -> Self:
        return cls(transform.affine, transform.field) if transform else cls(np.eye(3))

    def corrected(self, correction: Array) -> Self:
        """With an affine `correction`, in fixed pixels, put before this one's affine."""
        return replace(self, affine=self.affine @ correction)

    def moved(
        self, shift_xy: ArrayLike = (0.0, 0.0), linear: ArrayLike | None = None, about: ArrayLike = (0, 0)
    ) -> Self:
        """With the moving slide, as it is seen on the fixed one, changed by `linear` around a point and shifted."""
        linear = np.eye(2) if linear is None else np.asarray(linear)
        motion = affine_from(linear, np.add(about, shift_xy) - linear @ np.asarray(about))
        return self.corrected(np.linalg.inv(motion))

    def through(self, fixed_points: Array, moving_points: Array) -> Self:
        """Corrected to fit point pairs: one shifts, two also turn and scale, and more, unless in line, also shear."""
        source = self.field.move(fixed_points) if self.field else fixed_points
        target = apply_affine(np.linalg.inv(self.affine), moving_points)
        spread = np.linalg.svd(source - source.mean(axis=0), compute_uv=False)
        if len(source) >= 3 and spread[1] > 0.1 * spread[0]:
            return self.corrected(fit_affine(source, target))
        before, after = ((points - points.mean(axis=0)) @ (1, 1j) for points in (source, target))
        factor = np.vdot(before, after) / np.vdot(before, before) if spread[0] > 1 else 1 + 0j
        linear = np.array([[factor.real, -factor.imag], [factor.imag, factor.real]])
        return self.corrected(affine_from(linear, target.mean(axis=0) - linear @ source.mean(axis=0)))

    def as_values(self) -> dict[str, Any]:
        """Plain values, and the displacements as an array."""
        values: dict[str, Any] = {"affine": self.affine.tolist()}
        if field := self.field:
            values |= {"displacements": field.shifts, "origin_xy": field.origin.tolist(), "spacing": field.spacing}
        return values

    @classmethod
    def from_values(cls, values: dict[str, Any]) -> Self:
        if "displacements" not in values:
            return cls(np.array(values["affine"]))
        field = Field.regular(values["origin_xy"], values["spacing"], values["displacements"])
        return cls(np.array(values["affine"]), field)

    @property
    def rotation_deg(self) -> float:
        """How far the moving picture is turned anticlockwise, after any left-right flip, to lie on the fixed one."""
        (a, b), (c, d) = np.linalg.inv(self.affine[:2, :2]) * ([-1, 1] if self.mirrored else [1, 1])
        return float(np.degrees(np.arctan2(b - c, a + d)))
