"""What every slide reader offers, and the conversion of stored samples to RGB."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from prosregnet.errors import InputError

Rgb = NDArray[np.uint8]
Samples = NDArray[Any]

MAX_SLIDE_PIXELS = 200_000_000_000
"""A 50 x 75 mm whole mount at 0.17 µm a pixel has 130 gigapixels."""
MAX_UNPYRAMIDED_PIXELS = 4_000_000_000
"""For the coarsest level, since even a thumbnail has to visit all of it."""
MAX_DECODED_PIXELS = 300_000_000
"""For what can only be decoded in one piece: a PNG, a JPEG, a compressed TIFF strip."""


class Box(NamedTuple):
    """Whole pixels of one level; `right` and `bottom` are not included."""

    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class Level:
    width: int
    height: int
    downsample_xy: tuple[float, float]

    @classmethod
    def of(cls, size: tuple[int, int], full_size: tuple[int, int]) -> "Level":
        """Scanners average whole blocks and round the size, so prefer a whole factor that fits."""
        factor = round(max(full_size) / max(size))
        if all(abs(full / factor - side) < 1 for side, full in zip(size, full_size, strict=True)):
            return cls(*size, (factor, factor))
        return cls(*size, (full_size[0] / size[0], full_size[1] / size[1]))


class SlideSource(Protocol):
    levels: list[Level]
    stated_pixel_size_um: float | None
    full_scale: float
    """The stored value that stands for white."""
    corner_on_glass: tuple[int, int]
    """Where level 0 begins, in the pixels of a file that spans more glass than was scanned."""
    has_orientation_tag: bool
    """Whether a tag turns or mirrors the stored pixels."""

    def read(self, level: int, box: Box) -> Samples:
        """(height, width, channels): grey, grey and alpha, RGB or RGBA. `box` is inside."""

    def read_palette_indices(self, level: int, box: Box) -> Samples | None:
        """(height, width, 1), if the colours come from a palette."""
        return None

    def close(self) -> None: ...


def full_scale_of(samples: Samples) -> float:
    """Cameras store 10, 12 or 14 bits in 16, so take the fewest bits that hold the picture."""
    if samples.dtype == np.uint8:
        return 255.0
    brightest = float(np.nanpercentile(samples.astype(np.float32), 99.99))
    if brightest <= 1:
        return 1.0
    return float(2 ** max(8, int(brightest).bit_length()) - 1)


def to_rgb(samples: Samples, full_scale: float) -> Rgb:
    """Eight-bit RGB, with what is transparent laid on white."""
    if samples.dtype != np.uint8:
        scaled = np.nan_to_num(samples.astype(np.float32) * (255 / full_scale))
        samples = np.clip(scaled + 0.5, 0, 255).astype(np.uint8)
    channels = samples.shape[2]
    if channels == 3:
        return samples
    conversion = cv2.COLOR_GRAY2RGB if channels < 3 else cv2.COLOR_RGBA2RGB
    rgb = cv2.cvtColor(samples[..., 0] if channels < 3 else samples, conversion)
    if channels in (2, 4) and samples[..., -1].min() < 255:
        alpha = cv2.cvtColor(samples[..., -1], cv2.COLOR_GRAY2RGB)
        rgb = 255 - cv2.multiply(255 - rgb, alpha, scale=1 / 255)
    return np.asarray(rgb, dtype=np.uint8)


def refuse_if_larger(path: Path, size: tuple[int, int], limit: int, what: str) -> None:
    if size[0] * size[1] > limit:
        raise InputError(
            f"{path}: {size[0]:,} x {size[1]:,} pixels is over the limit of "
            f"{limit // 1_000_000:,} megapixels for {what}. Export it as a tiled, pyramidal TIFF, "
            "or at a lower magnification."
        )


def damaged(path: Path, cause: object) -> InputError:
    return InputError(f"{path}: the image is damaged or incomplete ({cause}). Copy or export it again.")
