"""Reading how far a section is turned from where its textures lie.

The compass is a matrix. A view's `layout` times it is the view's bearing, whose product with a turn's `waves` is how
much the view looks turned so, anticlockwise.
"""

from functools import cache

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.networks.arrays import DeviceArray, device_of, library_of, sent, transposed
from prosregnet.networks.histology.matcher import centred

HARMONICS = (1, 2, 3)
"""The first tells front from back; the others find the axis of symmetry more exactly."""
_ORDER = 3


def waves(turns_deg: Array) -> Array:
    angles = np.radians(turns_deg)[..., None] * HARMONICS
    return np.concatenate([np.cos(angles), np.sin(angles)], axis=-1)


def layout(features: DeviceArray, cover: DeviceArray) -> DeviceArray:
    """The lowest spatial frequencies of each of (n, places, channels) features and of the gland's shape."""
    patterns = _patterns(round(cover.shape[1] ** 0.5), device_of(cover))
    # Centring the patterns gives the same sums as centring the features, which are fifty times as many.
    parts = [transposed(features) @ centred(patterns, cover), cover[:, None] @ patterns]
    return library_of(cover).concatenate(parts, axis=1).reshape(len(cover), -1)


@cache
def _patterns(side: int, device: str) -> DeviceArray:
    # The square's margin holds no gland, so the waves span only what lies inside it.
    angles = np.pi * (np.arange(side) + 0.5 - side / 12) / (side * 5 / 6)
    orders = [
        (down, across) for down in range(_ORDER + 1) for across in range(_ORDER + 1) if 0 < down + across <= _ORDER
    ]
    patterns = [np.outer(np.cos(down * angles), np.cos(across * angles)).ravel() for down, across in orders]
    return sent(np.column_stack(patterns) / side**2, device)
