"""The mapping between two slides, in level-0 pixels with pixel centres at integers."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from prosregnet.geometry.affine import Array, affine_from, apply_affine, fit_affine, pixel_centres


@dataclass(frozen=True)
class PixelField:
    """Displacements `(rows, columns, xy)` on a square grid: bilinear between nodes, and zero outside."""

    displacements: Array
    origin_xy: tuple[float, float]
    spacing: float

    @property
    def nodes(self) -> Array:
        rows, columns, _ = self.displacements.shape
        nodes: Array = self.origin_xy + self.spacing * pixel_centres(columns, rows)
        return nodes

    def at(self, points: Array) -> Array:
        from scipy.ndimage import map_coordinates

        index = ((points.reshape(-1, 2) - self.origin_xy) / self.spacing).T[::-1]
        parts = [map_coordinates(self.displacements[..., axis], index, order=1) for axis in (0, 1)]
        return np.stack(parts, axis=-1).reshape(points.shape)

    def steepest_slope(self) -> float:
        """Below 1 the field cannot fold, and iteration finds its inverse."""
        slopes = np.stack([np.gradient(self.displacements, self.spacing, axis=axis) for axis in (0, 1)], axis=-1)
        return float(np.linalg.norm(slopes, ord=2, axis=(2, 3)).max())


@dataclass(frozen=True)
class SlideTransform:
    """Fixed to moving: a point is displaced by `warp`, if there is one, and then goes through `affine`."""

    affine: Array = field(default_factory=lambda: np.eye(3))
    warp: PixelField | None = None

    def fixed_to_moving(self, points: ArrayLike) -> Array:
        points = np.asarray(points, dtype=float)
        return apply_affine(self.affine, points if self.warp is None else points + self.warp.at(points))

    def moving_to_fixed(self, points: ArrayLike) -> Array:
        displaced = apply_affine(np.linalg.inv(self.affine), points)
        if self.warp is None:
            return displaced
        fixed = displaced.copy()
        for _ in range(200):
            miss = displaced - fixed - self.warp.at(fixed)
            fixed += miss
            if not (np.abs(miss) > 1e-6).any():
                break
        return fixed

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
        source = fixed_points if self.warp is None else fixed_points + self.warp.at(fixed_points)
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
        return {"affine": self.affine.tolist()} | (vars(self.warp) if self.warp else {})

    @classmethod
    def from_values(cls, values: dict[str, Any]) -> Self:
        if "displacements" not in values:
            return cls(np.array(values["affine"]))
        x, y = values["origin_xy"]
        return cls(np.array(values["affine"]), PixelField(values["displacements"], (x, y), values["spacing"]))

    @property
    def scale(self) -> float:
        """Moving pixels per fixed pixel."""
        return float(np.sqrt(abs(np.linalg.det(self.affine))))

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.affine) < 0)

    @property
    def rotation_deg(self) -> float:
        """How far the moving picture is turned anticlockwise, after any left-right flip, to lie on the fixed one."""
        (a, b), (c, d) = np.linalg.inv(self.affine[:2, :2]) * ([-1, 1] if self.mirrored else [1, 1])
        return float(np.degrees(np.arctan2(b - c, a + d)))

    @property
    def stretch(self) -> float:
        """The longest axis of the affine over its shortest; 1 for a similarity."""
        return float(np.linalg.cond(self.affine[:2, :2]))
