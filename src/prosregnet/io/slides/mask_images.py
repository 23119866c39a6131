"""Masks that were saved as pictures."""

from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from prosregnet.errors import InputError
from prosregnet.io.slides.label_pictures import MaskChoice, chosen_pixels, refuse_several_classes
from prosregnet.io.slides.opening import open_source, reporting_damage
from prosregnet.io.slides.source import MAX_DECODED_PIXELS, Box, Samples, to_rgb

_MAX_LABEL_VALUES = 12
"""More shades than this come from smoothing or lossy compression, not from labels."""


def read_mask_image(file: Path | str | MaskChoice, *, one_class: bool = False) -> NDArray[np.bool_]:
    """Whatever is painted on an even or transparent ground, or what a choice picks, as (height, width).

    With `one_class`, a picture that paints several is refused unless the choice says which.
    A pyramid is read at its finest level within the limit, which is a uniformly smaller copy.
    """
    path = Path(file)
    samples, indices, full_scale = _read_samples(path)
    colours = samples[..., :3] if samples.shape[2] > 2 else samples[..., :1]
    is_grey = (colours == colours[..., :1]).all()
    stored = indices if indices is not None else colours[..., :1] if is_grey else colours
    if isinstance(file, MaskChoice) and (file.value or file.colour):
        return chosen_pixels(file, stored, to_rgb(samples, full_scale))
    painted = _all_painted(path, samples, full_scale)
    if one_class:
        refuse_several_classes(path, stored, painted)
    return painted


def _all_painted(path: Path, samples: Samples, full_scale: float) -> NDArray[np.bool_]:
    channels = list(np.moveaxis(samples, 2, 0))
    alpha = channels.pop() if len(channels) in (2, 4) else None
    if alpha is not None and alpha.min() < alpha.max():
        visible: NDArray[np.bool_] = alpha > alpha.max() / 2
        painted = visible & (np.maximum.reduce(channels) > 0)
        return painted if painted.any() else visible
    if alpha is not None and not alpha.any():
        return np.zeros(alpha.shape, bool)
    darkest = np.minimum.reduce(channels)
    if _is_ground(darkest > 0.9 * full_scale) and darkest.min() < 0.8 * full_scale:
        return _painted(path, darkest.max() - darkest)
    painted = _painted(path, np.maximum.reduce(channels))
    return _painted_on_colour(path, channels, full_scale) if painted.all() else painted


def _is_ground(where: NDArray[np.bool_]) -> bool:
    """A gland that was cropped tightly touches the frame, but not in its corners."""
    share_of_rim = np.concatenate([where[0], where[-1], where[:, 0], where[:, -1]]).mean()
    return bool(share_of_rim > 0.9 or (share_of_rim > 0.5 and where[[0, -1]][:, [0, -1]].all()))


def _painted_on_colour(path: Path, channels: list[Samples], full_scale: float) -> NDArray[np.bool_]:
    """Plotting programs save a mask through a colour map, in which nothing is black."""
    paint = np.maximum.reduce([np.maximum(each, each[0, 0]) - np.minimum(each, each[0, 0]) for each in channels])
    if paint.max() < 0.1 * full_scale or not _is_ground(~(painted := _painted(path, paint))):
        raise InputError(
            f"{path}: the mask is painted all over, which may mean everything or nothing. "
            "Paint the region on black, or for no region give a black picture."
        )
    return painted


def _read_samples(path: Path) -> tuple[Samples, Samples | None, float]:
    with closing(open_source(path)) as source, reporting_damage(path):
        for index, level in enumerate(source.levels):
            if level.width * level.height <= MAX_DECODED_PIXELS:
                box = Box(0, 0, level.width, level.height)
                return source.read(index, box), source.read_palette_indices(index, box), source.full_scale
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
