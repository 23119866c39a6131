"""A gland's texture at each cell of its square, in a form that varies little with the stain, scanner or coil."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from prosregnet.geometry.affine import Array
from prosregnet.geometry.square import draw_square
from prosregnet.histology.preparation import Square
from prosregnet.networks.backbone import TEXTURE_CHANNELS, Backbone

CELLS = 24
_SIDE = 8 * CELLS
_GLASS = 0.93
_CUT_OUT = 0.08
_GREY = 0.45
# A processor is fastest when a layer's activations stay in its cache.
_CPU_PICTURES_AT_ONCE = 2


def textures_of(squares: Sequence[Square], backbone: Backbone, *, is_mri: bool) -> tuple[Tensor, Tensor]:
    """Features (n, CELLS², channels), and how much of each cell shows gland: none, where there is no picture."""
    device = backbone.stem.weight.device
    features = torch.zeros(len(squares), CELLS**2, TEXTURE_CHANNELS, device=device)
    shown = [row for row, each in enumerate(squares) if each.picture is not None]
    at_once = _CPU_PICTURES_AT_ONCE if device.type == "cpu" else len(squares)
    for rows in (shown[start : start + at_once] for start in range(0, len(shown), at_once)):
        pictures = torch.from_numpy(np.array([_levelled(squares[row], is_mri) for row in rows]))
        features[rows] = backbone.textures(pictures.to(device).permute(0, 3, 1, 2)).flatten(2).mT
    return features, torch.from_numpy(np.array([_cover(each).ravel() for each in squares])).to(device)


def _cover(square: Square) -> Array:
    if square.picture is None:
        return np.zeros((CELLS, CELLS), np.float32)
    cover: Array = _shrunk(square.mask, CELLS) * (1 - draw_square(square.torn, CELLS))
    return cover


def _levelled(square: Square, is_mri: bool) -> Array:
    """The gland on grey, with the same mean and contrast in every picture."""
    assert square.picture is not None
    mask = _shrunk(square.mask, _SIDE)
    channels = [_unshaded(square.picture[..., 0], mask)] if is_mri else cv2.split(_on_glass(square.picture))
    inside = (mask > 0.5).astype(np.uint8)
    levelled = []
    for channel in channels:
        mean, spread = (each.item() for each in cv2.meanStdDev(channel, mask=inside))
        levelled.append(
            _GREY + mask * np.clip((channel - mean) * ((0.2 if is_mri else 0.15) / (spread + 1e-3)), -0.5, 0.5)
        )
    merged: Array = cv2.merge(levelled * 3 if is_mri else levelled)
    return merged


def _unshaded(grey: Array, mask: Array) -> Array:
    """Brightness against its broad surroundings, which removes the shading of an endorectal coil."""
    bright = np.log(cv2.GaussianBlur(_shrunk(grey, _SIDE), (0, 0), 1) + 0.15)
    total, weight = (cv2.GaussianBlur(_shrunk(each, CELLS), (0, 0), 2.5) for each in (bright * mask, mask))
    unshaded: Array = bright - cv2.resize(total / (weight + 1e-3), (_SIDE, _SIDE))
    return unshaded


def _on_glass(picture: Array) -> Array:
    """Ground that was cut out to black is as empty as glass."""
    picture = picture.copy()
    picture[cv2.inRange(picture, (0, 0, 0), (_CUT_OUT,) * 3) > 0] = _GLASS
    return _shrunk(picture, _SIDE)


def _shrunk(picture: Array, side: int) -> Array:
    small: Array = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
    return small
