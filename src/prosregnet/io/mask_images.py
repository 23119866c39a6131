"""Masks that were saved as pictures."""

from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from prosregnet.errors import InputError
from prosregnet.io.slide_sources.opening import open_source, reporting_damage
from prosregnet.io.slide_sources.source import MAX_DECODED_PIXELS, Box, Samples

_MAX_LABEL_VALUES = 12
"""More shades than this come from smoothing or lossy compression, not from labels."""


def read_mask_image(path: Path | str) -> NDArray[np.bool_]:
    """Whatever is painted on a black, white or transparent ground, as (height, width).

    A pyramid is read at its finest level within the limit, which is a uniformly smaller copy.
    """
    path = Path(path)
    samples, full_scale = _read_samples(path)
    channels = list(np.moveaxis(samples, 2, 0))
    alpha = channels.pop() if len(channels) in (2, 4) else None
    if alpha is not None and alpha.min() < alpha.max():
        visible: NDArray[np.bool_] = alpha > alpha.max() / 2
        painted = visible & (np.maximum.reduce(channels) > 0)
        return painted if painted.any() else visible
    if alpha is not None and not alpha.any():
        return np.zeros(alpha.shape, bool)
    darkest = np.minimum.reduce(channels)
    rim = np.concatenate([darkest[0], darkest[-1], darkest[:, 0], darkest[:, -1]])
    is_on_white = np.mean(rim > 0.9 * full_scale) > 0.9 and darkest.min() < 0.8 * full_scale
    paint = darkest.max() - darkest if is_on_white else np.maximum.reduce(channels)
    return _painted(path, paint)


def _read_samples(path: Path) -> tuple[Samples, float]:
    with closing(open_source(path)) as source, reporting_damage(path):
        for index, level in enumerate(source.levels):
            if level.width * level.height <= MAX_DECODED_PIXELS:
                samples = source.read(index, Box(0, 0, level.width, level.height))
                return samples, source.full_scale
    raise InputError(
        f"{path}: the mask is over the limit of {MAX_DECODED_PIXELS // 1_000_000} megapixels. "
        "Save a uniformly smaller copy of it."
    )


def _painted(path: Path, paint: Samples) -> NDArray[np.bool_]:
    nonzero: NDArray[np.bool_] = paint > 0
    values = paint[nonzero]
    if len(np.unique(values[:: max(1, len(values) // 100_000)])) <= _MAX_LABEL_VALUES:
        return nonzero
    peak = float(values.max())
    # The flat inside of each patch of paint sets its own level, so a dim label is not lost.
    smooth = paint.astype(np.float32)
    local_peak = cv2.dilate(smooth, np.ones((17, 17), np.uint8))
    painted: NDArray[np.bool_] = (smooth > local_peak / 2) & (local_peak > peak / 4)
    inside = cv2.erode(painted.view(np.uint8), np.ones((9, 9), np.uint8)).view(bool)
    if inside.sum() > 2000 and np.median((local_peak - smooth)[inside]) > 0.12 * peak:
        raise InputError(
            f"{path}: this looks like a photograph, not a mask. "
            "Give a picture with the region in one flat colour on black."
        )
    return painted
