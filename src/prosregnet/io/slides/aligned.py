"""Moving slides as they look in the fixed slide's frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, pixel_centres
from prosregnet.geometry.slide_transform import SlideTransform, grid_through
from prosregnet.io.slides.channels import RGB, Channels
from prosregnet.io.slides.pyramid_writer import COMPRESSIONS, QUALITY, TILE, Encoding, write_pyramid
from prosregnet.io.slides.slide import Colour, Rgb, Slide
from prosregnet.progress import Progress, silent

_OWNER_STEP = 8
"""Which piece a pixel belongs to is decided for squares of this side."""


@dataclass(frozen=True)
class Layer:
    """A slide that goes into an image, with its transform from the image's pixels."""

    name: str
    slide: Slide
    channels: Channels | None
    transform: SlideTransform

    def tile(self, left: int, top: int) -> Array:
        if not self.channels:
            return read_aligned_region(self.slide, self.transform, (left, top), (TILE, TILE), 1.0)
        return _laid(self.channels.sample, 0, self.transform, (left, top), (TILE, TILE), 1.0)


def read_aligned_region(
    moving: Slide, transform: SlideTransform, corner_xy: tuple[float, float], size: tuple[int, int], downsample: float
) -> Rgb:
    """What lies on the fixed slide's `read_region` with the same arguments."""
    x, y = np.add(corner_xy, (downsample - 1) / 2)
    fill = moving.background
    return _laid(lambda points, step: moving.sample(points, step, fill), fill, transform, (x, y), size, downsample)


def choose_encoding(
    contents: Sequence[Channels | None], compression: str | None = None, quality: int | None = None
) -> Encoding:
    """For one image of all these slides. Unless told, only a single 8-bit colour slide is stored with loss."""
    dtype = np.result_type(*(each.dtype if each else np.uint8 for each in contents))
    is_picture = len(contents) == 1 and contents[0] is None
    compression = (compression or ("jpeg" if is_picture or quality is not None else "deflate")).lower()
    if compression not in COMPRESSIONS:
        raise InputError(f"There is no compression {compression!r}. Use one of: {', '.join(COMPRESSIONS)}.")
    if compression == "jpeg" and dtype != np.uint8:
        raise InputError(f"JPEG cannot hold channels of {8 * dtype.itemsize} bits. Use deflate or lzw, and no quality.")
    if quality is not None and (compression != "jpeg" or not 1 <= quality <= 100):
        raise InputError("A quality is a number from 1 to 100, and only JPEG has one.")
    return Encoding(compression, quality or QUALITY, dtype=dtype)


def write_layers(
    path: Path, fixed: Slide, layers: Sequence[Layer], encoding: Encoding, progress: Progress = silent
) -> None:
    """On the fixed slide's pixel grid. A layer's name, if it has one, goes before those of its channels."""
    channels = [
        replace(channel, name=f"{layer.name} {channel.name}") if layer.name else channel
        for layer in layers
        for channel in (layer.channels.channels if layer.channels else RGB if layer.name else [])
    ]
    sizes_um = [fixed.pixel_size_um, *((each.slide.pixel_size_um or 0) * each.transform.scale for each in layers)]

    def render(left: int, top: int) -> Array:
        return np.concatenate([layer.tile(left, top) for layer in layers], axis=2, dtype=encoding.dtype)

    write_pyramid(
        path, fixed.size, render, next(filter(None, sizes_um), None), replace(encoding, channels=channels), progress
    )


def _laid(
    sample: Callable[[Array, float], Array],
    fill: Colour | int,
    transform: SlideTransform,
    first_xy: tuple[float, float],
    size: tuple[int, int],
    step: float,
) -> Array:
    if not transform.pieces:
        return sample(grid_through(transform.fixed_to_moving, first_xy, size, step), step * transform.scale)
    columns, rows = (-(-side // _OWNER_STEP) for side in size)
    squares = first_xy + step * (_OWNER_STEP * (pixel_centres(columns, rows) + 0.5) - 0.5)
    owners = transform.piece_at(squares, "fixed")
    picture: Array | None = None
    for index in np.unique(owners):
        piece = transform.pieces[index]
        there = piece.transform.fixed_to_moving(squares)
        # Where a fragment came from, the glass around its old neighbour must not show it a second time.
        is_own = (transform.piece_at(there, "moving") == index) | shapely.contains_xy(
            piece.on_moving, *np.moveaxis(there, 2, 0)
        )
        is_shown = ((owners == index) & is_own).repeat(_OWNER_STEP, 0).repeat(_OWNER_STEP, 1)[: size[1], : size[0]]
        own = _laid(sample, fill, piece.transform, first_xy, size, step)
        picture = np.where(is_shown[..., None], own, np.array(fill, own.dtype) if picture is None else picture)
    assert picture is not None
    return picture
