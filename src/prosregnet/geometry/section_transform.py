"""The transform between a plane in the patient and a section's pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from prosregnet.geometry.affine import Array, affine_from, apply_affine, fit_affine, pixel_centres
from prosregnet.geometry.fields import Field
from prosregnet.geometry.planes import IN_PLANE, SlicePlane
from prosregnet.geometry.transform import Transform

FIELD_SPACING_MM = 0.5
_UNFADED_MARGIN_MM = 4.0
_FADE_MM = (12.0, 80.0)


@dataclass(frozen=True, eq=False, kw_only=True)
class SectionTransform(Transform):
    """From millimetres on a plane in the patient to the pixels of a section's file."""

    plane: SlicePlane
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
        field = Field.regular(origin, FIELD_SPACING_MM, moved - nodes).faded_out(*_FADE_MM)
        return cls(affine, field=field, plane=plane)

    @classmethod
    def from_space(cls, transform: Transform, plane: SlicePlane) -> Self:
        """The inverse of `in_space`."""
        assert transform.field
        shifts = transform.field.shifts[1] @ plane.plane_to_lps[:3, :2]
        field = Field.regular(plane.from_lps(transform.field.origin), transform.field.spacing, shifts)
        return cls((transform.affine @ plane.plane_to_lps)[IN_PLANE], field=field, plane=plane)

    def in_space(self, thickness_mm: float) -> Transform:
        """From LPS to the section's pixels and millimetres off the plane."""
        affine, lattice = np.eye(4), affine_from(np.diag([1, 1, thickness_mm]), [0, 0, -thickness_mm])
        affine[IN_PLANE], lattice[IN_PLANE] = self.affine, self.field.node_to_frame
        # A field gives no shift beyond its lattice, so one layer would fail silently just off the plane.
        layers = np.stack([self.field.shifts @ self.plane.plane_to_lps[:3, :2].T] * 3)
        return Transform(affine @ self.plane.lps_to_plane, Field(self.plane.plane_to_lps @ lattice, layers))

    @property
    def section_pixel_mm(self) -> float:
        """The size of a section pixel on the MRI, on average."""
        return 1 / self.scale

    plane_to_section = Transform.fixed_to_moving
    section_to_plane = Transform.moving_to_fixed

    def mri_to_section(self, lps: ArrayLike) -> Array:
        return self.plane_to_section(self.plane.from_lps(lps))

    def section_to_mri(self, section_xy: ArrayLike) -> Array:
        return self.plane.to_lps(self.section_to_plane(section_xy))
