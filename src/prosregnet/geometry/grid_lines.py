"""The deformed grid, which shows how a transform stretches and bends a section."""

import contourpy
import numpy as np
from numpy.typing import ArrayLike

from prosregnet.geometry.affine import Array, pixel_centres
from prosregnet.geometry.section_transform import SectionTransform

GRID_STEP_MM = 4.0


def deformed_grid_lines(transform: SectionTransform, bounds_mm: ArrayLike) -> list[Array]:
    """A square grid on the section as it lands within `x0, y0, x1, y1` on the plane, as (n, 2) lines in millimetres.

    They are the level lines of the section's two pixel coordinates, so no inverse is needed.
    """
    low, high = np.reshape(bounds_mm, (2, 2))
    nodes_mm = low + pixel_centres(*(int(extent) + 2 for extent in high - low))
    in_steps = transform.plane_to_section(nodes_mm) * transform.section_pixel_mm / GRID_STEP_MM
    lines: list[Array] = []
    for coordinate in np.moveaxis(in_steps, -1, 0):
        contours = contourpy.contour_generator(nodes_mm[..., 0], nodes_mm[..., 1], coordinate)
        for level in np.arange(np.ceil(coordinate.min()), coordinate.max()):
            lines += [np.asarray(line) for line in contours.lines(level)]
    return lines
