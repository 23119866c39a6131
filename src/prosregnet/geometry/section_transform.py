"""The transform between an MRI slice and a section's pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from prosregnet.geometry.affine import Array, apply_affine, fit_affine, pixel_centres
from prosregnet.geometry.fields import Field
from prosregnet.geometry.planes import SlicePlane

FIELD_SPACING_MM = 0.5
_UNFADED_MARGIN_MM = 4.0
_LEAST_FADE_MM = 12.0


@dataclass(frozen=True, eq=False)
class SectionTransform:
    """Takes a point on the plane through `field`, then through `affine` into the pixels of the section's file."""

    plane: SlicePlane
    affine: Array
    field: Field

    @classmethod
    def sampled_from(cls, plane_to_section: Callable[[Array], Array], plane: SlicePlane, bounds_mm: ArrayLike) -> Self:
        """Tabulate a mapping over the gland's bounds (x0, y0, x1, y1), and let it fade to its affine part outside."""
        low, high = np.reshape(bounds_mm, (2, 2))
        probes = low + (high - low) * pixel_centres(13, 13).reshape(-1, 2) / 12
        affine = fit_affine(probes, plane_to_section(probes))
        origin = np.floor(low - _UNFADED_MARGIN_MM)
        columns, rows = np.ceil((high + _UNFADED_MARGIN_MM - origin) / FIELD_SPACING_MM).astype(int) + 1
        nodes = origin + FIELD_SPACING_MM * pixel_centres(columns, rows)
        moved = apply_affine(np.linalg.inv(affine), plane_to_section(nodes.reshape(-1, 2))).reshape(nodes.shape)
        return cls(plane, affine, Field(origin, FIELD_SPACING_MM, moved - nodes).faded_out(_LEAST_FADE_MM))

    @property
    def section_pixel_mm(self) -> float:
        """The size of a section pixel on the MRI, on average."""
        return float(abs(np.linalg.det(self.affine)) ** -0.5)

    def plane_to_section(self, plane_mm: ArrayLike) -> Array:
        return apply_affine(self.affine, self.field.move(np.asarray(plane_mm, dtype=float)))

    def section_to_plane(self, section_xy: ArrayLike) -> Array:
        return self.field.move_back(apply_affine(np.linalg.inv(self.affine), section_xy))

    def mri_to_section(self, lps: ArrayLike) -> Array:
        return self.plane_to_section(self.plane.from_lps(lps))

    def section_to_mri(self, section_xy: ArrayLike) -> Array:
        return self.plane.to_lps(self.section_to_plane(section_xy))
