"""Pictures and outlines in the forms that a page can hold."""

import base64
from collections.abc import Iterable

import cv2
import numpy as np
from PIL import Image

from prosregnet.geometry.affine import Array


def picture_uri(pixels: Array, *, longest_side_px: int = 1600, lossless: bool = False) -> str:
    """A `data:` address for 8-bit grey, RGB or RGBA pixels. Only pixels go in, so no file's metadata can leak."""
    image = Image.fromarray(pixels)
    image.thumbnail((longest_side_px, longest_side_px), Image.Resampling.BILINEAR)
    kind, small = "png" if lossless or image.mode == "RGBA" else "jpeg", np.asarray(image)
    if small.ndim == 3:
        small = cv2.cvtColor(small, cv2.COLOR_RGBA2BGRA if image.mode == "RGBA" else cv2.COLOR_RGB2BGR)
    encoded = cv2.imencode(f".{kind}", small, [cv2.IMWRITE_JPEG_QUALITY, 88] if kind == "jpeg" else [])[1]
    return f"data:image/{kind};base64,{base64.b64encode(encoded.data).decode()}"


def grey_window(values: Array) -> tuple[float, float]:
    """The values to show as black and as white, ignoring a few outliers."""
    finite = values[np.isfinite(values)]
    low, high = np.percentile(finite, [0.5, 99.5]) if finite.size else (0.0, 1.0)
    return float(low), float(high if high > low else low + 1)


def to_grey(values: Array, window: tuple[float, float] | None = None) -> Array:
    low, high = window or grey_window(values)
    grey: Array = np.rint(255 * np.fmax(np.minimum((values - low) / (high - low), 1), 0)).astype(np.uint8)  # NaN is 0.
    return grey


def svg_path(lines: Iterable[Array], *, closed: bool = True) -> str:
    """The `d` of an SVG path through each `(n, 2)` line."""
    return "".join(
        "M" + " ".join(["%.2f,%.2f"] * len(line)) % tuple(np.ravel(line).tolist()) + "Z" * closed for line in lines
    )
