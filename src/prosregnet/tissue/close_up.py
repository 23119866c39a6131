"""A small picture of a section's tissue alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely

from prosregnet.geometry.affine import Array, Mask, resized_to_original
from prosregnet.geometry.outlines import Region, moved_by, parts_of
from prosregnet.tissue.shapes import painted, reduced


@dataclass(frozen=True, eq=False)
class CloseUp:
    picture: Array
    inside: Mask
    to_picture: Array
    """From its pixels to those of the whole picture."""
    radius: float
    """In pixels, of a disc with the tissue's area. For a whole mount, that is about 20 mm."""

    @classmethod
    def of(cls, rgb: Array, tissue: Region, max_side: int) -> Self:
        """`tissue` is not empty, and lies in the pixels of `rgb`. Its holes count as inside."""
        left, top, right, bottom = np.rint(np.add(tissue.bounds, 0.5)).astype(int).clip(0)
        crop = rgb[top:bottom, left:right]
        small = reduced(crop, max_side)
        to_picture = resized_to_original(small.shape[1::-1], crop.shape[1::-1])
        to_picture[:2, 2] += left, top
        inside = _painted(tissue, to_picture, small.shape)
        return cls(small, inside, to_picture, float(np.sqrt(np.count_nonzero(inside) / np.pi)))

    def mask_of(self, region: Region) -> Mask:
        return _painted(region, self.to_picture, self.inside.shape)


def _painted(region: Region, to_picture: Array, shape: tuple[int, ...]) -> Mask:
    rings = shapely.get_exterior_ring(parts_of(moved_by(np.linalg.inv(to_picture), region)))
    return painted([np.rint(shapely.get_coordinates(ring)).astype(np.int32) for ring in rings], shape)
