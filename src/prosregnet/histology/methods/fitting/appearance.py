"""A gland's texture at each cell of its square, in a form that varies little with the stain, scanner or coil."""

from collections.abc import Sequence

import cv2
import numpy as np

from prosregnet.geometry.affine import Array, Mask
from prosregnet.geometry.square import draw_square
from prosregnet.histology.inputs.preparation import Square
from prosregnet.networks.arrays import DeviceArray, sent, zeros_beside
from prosregnet.networks.histology.textures import TEXTURE_CHANNELS, TextureNetwork

CELLS = 24
_SIDE = 8 * CELLS
_MARGIN_CELLS = 2
"""They lie outside the gland's box, and would take a third of the network's time."""
_GLASS = 0.93
_CUT_OUT = 0.08
_GREY = 0.45
PICTURES_AT_ONCE = 2
"""A processor is fastest when a layer's activations stay in its cache."""


def textures_of(squares: Sequence[Square], network: TextureNetwork, *, is_mri: bool) -> tuple[DeviceArray, DeviceArray]:
    """Features (n, CELLS², channels), and how much of each cell shows tissue: none, where there is no picture."""
    cover = sent(np.zeros((len(squares), CELLS, CELLS)), network.device)
    features, box = zeros_beside(cover, *cover.shape, TEXTURE_CHANNELS), slice(_MARGIN_CELLS, -_MARGIN_CELLS)
    shown = [row for row, each in enumerate(squares) if each.picture is not None]
    at_once = PICTURES_AT_ONCE if network.device == "cpu" else len(squares)
    for rows in (shown[start : start + at_once] for start in range(0, len(shown), at_once)):
        pictures, covers = map(np.array, zip(*(_levelled(squares[row], is_mri) for row in rows), strict=True))
        features[rows, box, box], cover[rows] = network(pictures), sent(covers, network.device)
    return features.reshape(len(squares), CELLS**2, -1), cover.reshape(len(squares), -1)


def _levelled(square: Square, is_mri: bool) -> tuple[Array, Array]:
    """The gland's box on grey, with the same mean and contrast in every picture; and each cell's share of tissue."""
    assert square.picture is not None
    mask = _shrunk(square.mask, _SIDE)
    if is_mri:
        channels, contrast = [_unshaded(square.picture[..., 0], mask)], 0.2
    else:
        channels, contrast = _on_glass(square.picture), 0.15
        mask = mask * ~_seams(channels[1], mask)
    box = (slice(8 * _MARGIN_CELLS, -8 * _MARGIN_CELLS),) * 2
    inside = (mask[box] > 0.5).view(np.uint8)
    levelled = []
    for channel in (each[box] for each in channels):
        mean, spread = (each.item() for each in cv2.meanStdDev(channel, mask=inside))
        levelled.append(_GREY + mask[box] * np.clip((channel - mean) * (contrast / (spread + 1e-3)), -0.5, 0.5))
    cover = _shrunk(mask, CELLS) * (1 - draw_square(square.torn, CELLS))
    return cv2.merge(levelled * 3 if is_mri else levelled), cover


def _seams(green: Array, mask: Array) -> Mask:
    """Glass that reaches in from outside the gland. It looks like lumen, but the MRI has nothing there to match."""
    stained, glass = np.percentile(green[mask > 0.5], 35), np.percentile(green, 99)
    empty = green > stained + 0.75 * (glass - stained)
    _, regions = cv2.connectedComponents((empty | (mask < 0.5)).astype(np.uint8), connectivity=4)
    reaching_in = (empty & (regions == regions[0, 0]) & (mask >= 0.5)).astype(np.uint8)
    seams: Mask = cv2.dilate(reaching_in, np.ones((3, 3), np.uint8)) > 0
    return seams


def _unshaded(grey: Array, mask: Array) -> Array:
    """Brightness against its broad surroundings, which removes the shading of an endorectal coil."""
    bright = np.log(cv2.GaussianBlur(_shrunk(grey, _SIDE), (0, 0), 1) + 0.15)
    total, weight = (cv2.GaussianBlur(_shrunk(each, CELLS), (0, 0), 2.5) for each in (bright * mask, mask))
    unshaded: Array = bright - cv2.resize(total / (weight + 1e-3), (_SIDE, _SIDE))
    return unshaded


def _on_glass(picture: Array) -> list[Array]:
    """Its channels, in which ground that was cut out to black is as empty as glass."""
    red, green, blue = cv2.split(picture)
    is_black = np.maximum(np.maximum(red, green), blue) <= _CUT_OUT
    return [_shrunk(np.where(is_black, np.float32(_GLASS), each), _SIDE) for each in (red, green, blue)]


def _shrunk(picture: Array, side: int) -> Array:
    small: Array = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
    return small
