"""Slides and section pictures of any size, read at the resolution a job needs.

Points are `x, y` in pixels of level 0, with the centre of the top left pixel at 0, 0.
"""

import math
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from prosregnet.io.slides.mask_images import read_mask_image
from prosregnet.io.slides.opening import open_source, reporting_damage
from prosregnet.io.slides.source import Box, Level, Rgb, SlideSource, to_rgb

__all__ = ["WHITE", "Colour", "Rgb", "Slide", "believable_pixel_size_um", "open_slide", "read_mask_image"]

Colour = tuple[int, int, int]
WHITE: Colour = (255, 255, 255)

BELIEVABLE_PIXEL_SIZES_UM = (0.05, 80.0)
"""From an oil objective to a flatbed scan; 72, 96 and 300 dpi are software defaults."""
_BAND_PIXELS = 8_000_000
_MAX_REMAP_SIDE = 32_000  # OpenCV keeps coordinates in 16 bits.


def believable_pixel_size_um(stated_um: float | None) -> float | None:
    smallest, largest = BELIEVABLE_PIXEL_SIZES_UM
    return stated_um if stated_um and smallest <= stated_um <= largest else None


def open_slide(path: Path | str) -> "Slide":
    """Open a slide for use in a `with` block; raises InputError if it cannot be read."""
    return Slide(Path(path))


class Slide:
    """Every read gives 8-bit RGB, and may be made from several threads."""

    def __init__(self, path: Path, source: SlideSource | None = None) -> None:
        self.path = path
        self.source = source or open_source(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.source.close()

    @property
    def levels(self) -> list[Level]:
        return self.source.levels

    @property
    def size(self) -> tuple[int, int]:
        """Width and height at level 0."""
        return self.levels[0].width, self.levels[0].height

    @property
    def pixel_size_um(self) -> float | None:
        """None where the file states none, or one that cannot be true."""
        return believable_pixel_size_um(self.stated_pixel_size_um)

    @property
    def stated_pixel_size_um(self) -> float | None:
        return self.source.stated_pixel_size_um

    @property
    def corner_on_glass(self) -> tuple[int, int]:
        return self.source.corner_on_glass

    @property
    def has_orientation_tag(self) -> bool:
        return self.source.has_orientation_tag

    @cached_property
    def background(self) -> Colour:
        """Black for fluorescence and cut-out sections, otherwise the colour of the glass."""
        picture = self.thumbnail(256)
        rim = np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])
        if np.median(rim.mean(axis=1)) < 64:
            return 0, 0, 0
        red, green, blue = np.percentile(rim, 90, axis=0)
        return int(red), int(green), int(blue)

    def thumbnail(self, max_side: int) -> Rgb:
        """The whole slide, edge to edge, area-averaged and never enlarged."""
        width, height = self.size
        downsample = max(1.0, max(width, height) / max_side)
        size = max(1, round(width / downsample)), max(1, round(height / downsample))
        return self._read_scaled((0, 0), size, (width / size[0], height / size[1]), fill=None)

    def read_region(
        self,
        corner_xy: tuple[float, float],
        size: tuple[int, int],
        downsample: float = 1.0,
        fill: Colour = WHITE,
    ) -> Rgb:
        """`size` (width, height) output pixels, each the mean of `downsample`² at level 0.

        `corner_xy` is the first level-0 pixel covered, so output pixel `i` is centred on
        `corner + (i + 0.5) * downsample - 0.5`. What lies off the slide is `fill`.
        """
        return self._read_scaled(corner_xy, size, (downsample, downsample), fill)

    def sample(self, points_xy: NDArray[Any], downsample: float | None = None, fill: Colour = WHITE) -> Rgb:
        """The slide at a (height, width, 2) grid of points: one resampling through any mapping.

        `downsample` is the distance between neighbouring points, and is measured if left out.
        """
        points = cv2.patchNaNs(points_xy.astype(np.float32, "C"), -1e7)
        x, y = cv2.split(points)
        downsample = downsample or _spacing_of(points)
        low, high = np.array([x.min(), y.min()]), np.array([x.max(), y.max()])
        level = self._level_for(downsample)
        factor = max(1, int(downsample / max(self.levels[level].downsample_xy) + 0.01))
        step = np.multiply(self.levels[level].downsample_xy, factor)
        box = self._box_around(level, factor, low - step, high + step + 1)
        if box is None:
            return np.full((*x.shape, 3), fill, np.uint8)
        longest = max(*x.shape, (box.right - box.left) / factor, (box.bottom - box.top) / factor)
        if longest > _MAX_REMAP_SIDE:
            axis = int(x.shape[1] > x.shape[0])
            halves = np.array_split(points, 2, axis)
            return np.concatenate([self.sample(half, downsample, fill) for half in halves], axis)
        sampled = cv2.remap(
            self._read_binned(level, box, factor),
            (x + 0.5) / float(step[0]) - (box.left / factor + 0.5),
            (y + 0.5) / float(step[1]) - (box.top / factor + 0.5),
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )
        width, height = self.size
        if low.min() < -0.5 or high[0] > width - 0.5 or high[1] > height - 0.5:
            sampled[(x < -0.5) | (y < -0.5) | (x > width - 0.5) | (y > height - 0.5)] = fill
        return np.asarray(sampled, dtype=np.uint8)

    def _level_for(self, downsample: float) -> int:
        sharp_enough = [
            index for index, level in enumerate(self.levels) if max(level.downsample_xy) <= downsample * 1.01
        ]
        return max(sharp_enough, default=0)

    def _box_around(self, level: int, factor: int, low_edge: NDArray[Any], high_edge: NDArray[Any]) -> Box | None:
        """Whole bins of the level that cover a span of level 0; None if that is off the slide."""
        stored = self.levels[level]
        step = np.multiply(stored.downsample_xy, factor)
        size = (stored.width, stored.height)
        low = np.clip(np.floor(low_edge / step + 1e-6) * factor, 0, size).astype(int)
        high = np.clip(np.ceil(high_edge / step - 1e-6) * factor, 0, size).astype(int)
        return Box(*low.tolist(), *high.tolist()) if (high > low).all() else None

    def _read_scaled(
        self,
        corner_xy: tuple[float, float],
        size: tuple[int, int],
        downsample_xy: tuple[float, float],
        fill: Colour | None,
    ) -> Rgb:
        corner, wanted = np.array(corner_xy, float), np.array(downsample_xy)
        level = self._level_for(wanted.min())
        stored = np.array(self.levels[level].downsample_xy)
        reduction = float((wanted / stored).min())
        # Binning bounds the memory; unless it does the whole job, it leaves room to average well.
        is_whole = math.isclose(reduction, round(reduction))
        is_large = size[0] * size[1] * reduction**2 > _BAND_PIXELS
        factor = max(1, round(reduction) if is_whole else int(reduction / 3) if is_large else 1)
        box = self._box_around(level, factor, corner, corner + wanted * size)
        if box is None:
            return np.full((size[1], size[0], 3), fill or WHITE, np.uint8)
        picture: NDArray[Any] = self._read_binned(level, box, factor)
        extent = stored * factor * picture.shape[1::-1]
        averaged = np.clip(np.round(extent / wanted), 1, picture.shape[1::-1]).astype(int)
        picture = cv2.resize(picture, averaged.tolist(), interpolation=cv2.INTER_AREA)
        scale = wanted / (extent / averaged)
        shift = (corner - stored * box[:2] + wanted / 2) / (extent / averaged) - 0.5
        misfit = np.abs(shift).max() + (np.abs(scale - 1) * size).max()
        if misfit > 0.01 or tuple(averaged) != tuple(size):
            picture = cv2.warpAffine(
                picture,
                np.column_stack([np.diag(scale), shift]),
                size,
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REPLICATE,
            )
        if fill is not None:
            x, y = (corner[axis] + (np.arange(size[axis]) + 0.5) * wanted[axis] for axis in (0, 1))
            picture[:, (x < 0) | (x > self.size[0])] = fill
            picture[(y < 0) | (y > self.size[1])] = fill
        return picture

    def _read_binned(self, level: int, box: Box, factor: int) -> Rgb:
        """Means of `factor`² pixels, read in bands so that a large box is never held whole."""
        width = box.right - box.left
        band_rows = max(1, _BAND_PIXELS // (width * factor)) * factor
        bands = []
        for top in range(box.top, box.bottom, band_rows):
            band_box = box._replace(top=top, bottom=min(top + band_rows, box.bottom))
            with reporting_damage(self.path):
                samples = self.source.read(level, band_box)
            band: NDArray[Any] = to_rgb(samples, self.source.full_scale)
            if factor > 1:
                below, beside = -len(band) % factor, -width % factor
                band = cv2.copyMakeBorder(band, 0, below, 0, beside, cv2.BORDER_REPLICATE)
                binned_size = band.shape[1] // factor, band.shape[0] // factor
                band = cv2.resize(band, binned_size, interpolation=cv2.INTER_AREA)
            bands.append(band)
        return bands[0] if len(bands) == 1 else np.concatenate(bands)


def _spacing_of(points: NDArray[Any]) -> float:
    steps = [np.diff(points[::8], axis=1), np.diff(points[:, ::8], axis=0)]
    lengths = [float(np.median(np.linalg.norm(step, axis=2))) for step in steps if step.size]
    return max(1.0, min(lengths, default=1.0))
