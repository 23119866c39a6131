"""PNG, JPEG and other pictures that are decoded in one piece."""

import math
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from prosregnet.io.slides.source import (
    MAX_DECODED_PIXELS,
    Box,
    Level,
    Samples,
    SlideSource,
    full_scale_of,
    refuse_if_larger,
)

Image.MAX_IMAGE_PIXELS = None  # Pillow's limit is below real sections; ours applies instead.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "JPEG2000", "TIFF")
_JPEG_REDUCTIONS = (2, 4, 8)


class PictureSource(SlideSource):
    """The picture as a viewer shows it, that is, with its orientation tag applied."""

    # Editors write a print resolution here, and keep it when they resize.
    stated_pixel_size_um: float | None = None
    corner_on_glass = (0, 0)

    def __init__(self, path: Path) -> None:
        self._path = path
        self._decoded: dict[int, Samples] = {}
        with Image.open(path, formats=_FORMATS) as image:
            refuse_if_larger(path, image.size, MAX_DECODED_PIXELS, f"a {image.format} picture")
            self.has_orientation_tag = image.getexif().get(ExifTags.Base.Orientation) in range(2, 9)
            if image.format in ("JPEG", "MPO"):
                self.levels = _jpeg_levels(image)
                self.full_scale = 255.0
            else:
                samples = self._decoded[0] = _upright_samples(image)
                self.levels = [Level(samples.shape[1], samples.shape[0], (1, 1))]
                self.full_scale = full_scale_of(samples)

    def read(self, level: int, box: Box) -> Samples:
        if level not in self._decoded:
            reduction = int(self.levels[level].downsample_xy[0])
            with Image.open(self._path, formats=_FORMATS) as image:
                image.draft(None, (image.width // reduction, image.height // reduction))
                self._decoded[level] = _upright_samples(image)
        return self._decoded[level][box.top : box.bottom, box.left : box.right]

    def read_palette_indices(self, level: int, box: Box) -> Samples | None:
        with Image.open(self._path, formats=_FORMATS) as image:
            if image.mode != "P":
                return None
            ImageOps.exif_transpose(image, in_place=True)
            return np.asarray(image)[box.top : box.bottom, box.left : box.right, None]

    def close(self) -> None:
        self._decoded.clear()


def _jpeg_levels(image: Image.Image) -> list[Level]:
    """A JPEG decodes much faster at a half, a quarter or an eighth, which serve as levels."""
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    width, height = image.size[::-1] if orientation in (5, 6, 7, 8) else image.size
    # Turning would move a reduced picture's partial last row to the top, and shift the rest.
    reductions = [
        factor
        for factor in _JPEG_REDUCTIONS
        if min(width, height) >= 64 * factor and (orientation == 1 or width % factor == height % factor == 0)
    ]
    return [
        Level(math.ceil(width / factor), math.ceil(height / factor), (factor, factor)) for factor in (1, *reductions)
    ]


def _upright_samples(image: Image.Image) -> Samples:
    ImageOps.exif_transpose(image, in_place=True)
    if not image.mode.startswith(("I", "F")):
        mode = "RGBA" if image.has_transparency_data else "L" if image.mode in "1L" else "RGB"
        image = image if image.mode == mode else image.convert(mode)
    return np.atleast_3d(np.asarray(image))
