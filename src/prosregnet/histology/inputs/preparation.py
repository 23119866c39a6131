"""A section and its level as every method sees them: upright, cropped to the gland, and resampled to a square."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import numpy as np
import shapely

from prosregnet.geometry.affine import Array, affine_from, resized_to_original, screen_turn
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import Region, filled, moved_by
from prosregnet.geometry.square import draw_square, sample_square, square_around
from prosregnet.histology.inputs.gland_outline import outline_to_fit
from prosregnet.io.workings import digest_of

if TYPE_CHECKING:
    from prosregnet.histology.inputs.mri import MriInputs
    from prosregnet.histology.inputs.sections import SectionInputs

SIDE = 240


@dataclass(frozen=True)
class Orientation:
    """Mirror left to right if `flip`, then turn anticlockwise, and the section looks like an axial MRI."""

    flip: bool = False
    rotation_deg: float = 0.0

    @classmethod
    def nearest(cls, section_to_upright: Array) -> "Orientation":
        """To a matrix that may also stretch."""
        flip = bool(np.linalg.det(section_to_upright) < 0)
        (a, b), (c, d) = section_to_upright[:2, :2] * [-1 if flip else 1, 1]
        return cls(flip, round(float(np.degrees(np.arctan2(b - c, a + d))), 1) % 360)

    @property
    def mirrored(self) -> "Orientation":
        """Just as upright, with left and right exchanged."""
        return Orientation(not self.flip, 0.0 - self.rotation_deg)

    @property
    def section_to_upright(self) -> Array:
        matrix: Array = screen_turn(self.rotation_deg) @ affine_from(np.diag([-1 if self.flip else 1, 1]))
        return matrix


@dataclass(frozen=True, eq=False)
class Square:
    """One gland in the square of `geometry.square`."""

    picture: Array | None
    """Unmasked RGB from 0 to 1, shaped (SIDE, SIDE, 3). None for a section that has only a mask."""
    gland: Region
    torn: Region
    """Where the gland's edge is not real, and a fit should ignore it."""
    to_frame: Array
    """From the square to section pixels, or to millimetres on the MRI's plane."""
    is_rough: bool = False
    """Whether a network found the outline, which may then be some millimetres off along a whole side."""

    @cached_property
    def mask(self) -> Array:
        return draw_square(self.gland, SIDE)

    @cached_property
    def mirrored(self) -> "Square":
        mirror = affine_from(np.diag([-1, 1]))
        return replace(
            self,
            picture=None if self.picture is None else cv2.flip(self.picture, 1),
            gland=moved_by(mirror, self.gland),
            torn=moved_by(mirror, self.torn),
            to_frame=self.to_frame @ mirror,
        )

    @cached_property
    def digest(self) -> str:
        """Of all that a fit sees."""
        return digest_of(self.gland.wkb, self.torn.wkb, self.to_frame, b"" if self.picture is None else self.picture)

    @property
    def masked(self) -> Array:
        """The picture on black, or the mask in white where there is no picture."""
        picture = np.ones(3, np.float32) if self.picture is None else self.picture
        masked: Array = picture * self.mask[..., None]
        return masked

    @property
    def unit(self) -> float:
        """The length of the square's unit in its frame, as the geometric mean of both axes."""
        return float(abs(np.linalg.det(self.to_frame)) ** 0.5)

    @property
    def aspect(self) -> float:
        """The gland's width over its height, before it was squared."""
        width, height = np.linalg.norm(self.to_frame[:2, :2], axis=0)
        return float(width / height)


@dataclass(frozen=True, eq=False)
class Pair:
    section: Square
    mri: Square


def square_of(
    picture: Array | None, pixel_to_frame: Array, gland: Region, upright_to_frame: Array, torn: Region | None = None
) -> Square:
    """`picture` is 8-bit RGB, or grey of any range, which is windowed to the gland."""
    to_frame = square_around(gland, upright_to_frame)
    to_square = np.linalg.inv(to_frame)
    gland = moved_by(to_square, gland)
    if picture is not None:
        picture = sample_square(picture, np.linalg.inv(pixel_to_frame) @ to_frame, SIDE).astype(np.float32)
        picture = picture / 255 if picture.ndim == 3 else _windowed(picture, draw_square(gland, SIDE) > 0.5)
    return Square(picture, gland, shapely.MultiPolygon() if torn is None else moved_by(to_square, torn), to_frame)


def prepare_section(section: "SectionInputs", orientation: Orientation) -> Square:
    gland, torn = outline_to_fit(section.gland, section.excluded)
    picture_size = section.size if section.thumbnail is None else section.thumbnail.shape[1::-1]
    pixel_to_section = resized_to_original(picture_size, section.size)
    return square_of(section.thumbnail, pixel_to_section, gland, np.linalg.inv(orientation.section_to_upright), torn)


def prepare_level(mri: "MriInputs", level: Level) -> Square:
    gland = outline_to_fit(filled(mri.gland_on(level)))[0]
    picture = np.ascontiguousarray(level.sample(mri.t2.array, mri.t2.grid), dtype=np.float32)
    square = square_of(picture, level.raster(mri.t2.grid).pixel_to_plane, gland, np.eye(3))
    return replace(square, is_rough=mri.gland_source == "found")


def _windowed(grey: Array, inside: Array) -> Array:
    # Percentiles, since the few voxels beside an endorectal coil are far brighter than the rest.
    low, high = np.percentile(grey[inside], [0.5, 99]).tolist()
    return np.repeat(np.clip((grey - low) / (high - low or 1), 0, 1)[..., None], 3, axis=2)
