"""Pictures and outlines in the forms that a page can hold."""

import base64
import io
from collections.abc import Iterable

import numpy as np
from PIL import Image

from prosregnet.geometry.affine import Array


def picture_uri(pixels: Array, *, longest_side_px: int = 1600, lossless: bool = False) -> str:
    """A `data:` address for 8-bit grey, RGB or RGBA pixels. Only pixels go in, so no file's metadata can leak."""
    image = Image.fromarray(pixels)
    image.thumbnail((longest_side_px, longest_side_px), Image.Resampling.BILINEAR)
    stream = io.BytesIO()
    if lossless or image.mode == "RGBA":
        image.save(stream, kind := "png", compress_level=3)
    else:
        image.save(stream, kind := "jpeg", quality=88)
    return f"data:image/{kind};base64,{base64.b64encode(stream.getvalue()).decode()}"


def grey_window(values: Array) -> tuple[float, float]:
    """The values to show as black and as white, ignoring a few outliers."""
    finite = values[np.isfinite(values)]
    low, high = np.percentile(finite, [0.5, 99.5]) if finite.size else (0.0, 1.0)
    return float(low), float(high if high > low else low + 1)


def to_grey(values: Array, window: tuple[float, float] | None = None) -> Array:
    low, high = window or grey_window(values)
    grey: Array = np.rint(255 * np.clip(np.nan_to_num((values - low) / (high - low)), 0, 1)).astype(np.uint8)
    return grey


def svg_path(lines: Iterable[Array], *, closed: bool = True) -> str:
    """The `d` of an SVG path through each `(n, 2)` line."""
    return "".join(
        "M" + " ".join(f"{x:.2f},{y:.2f}" for x, y in np.asarray(line).tolist()) + "Z" * closed for line in lines
    )
