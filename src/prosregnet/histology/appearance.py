"""What the small networks see of a gland: channels that vary little with the stain, scanner or coil."""

import cv2
import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.histology.preparation import Square

APPEARANCE_SIDE = 80
_GLASS = 0.93
_CUT_OUT = 0.08


def section_appearance(section: Square) -> Array:
    """Lumen, nuclei, eosin and the mask, shaped (4, side, side). Without a picture, all but the mask are zero."""
    mask = _shrunk(section.mask)
    if section.picture is None:
        return np.stack([*np.zeros((3, *mask.shape), np.float32), mask])
    red, green, _ = cv2.split(section.picture)
    # Ground that was cut out to black is as empty as glass.
    empty = red + green < 2 * _CUT_OUT
    stained = float(np.percentile(green[::3, ::3][section.mask[::3, ::3] > 0.5], 35))
    lumen = np.where(empty, 1, np.clip((green - stained) / max(_GLASS - stained, 0.1), 0, 1)).astype(np.float32)
    red, green = (np.where(empty, _GLASS, each).astype(np.float32) for each in (red, green))
    channels = [3 * _shrunk(lumen) - 0.6, _standardised(_shrunk(-red), mask), _standardised(_shrunk(red - green), mask)]
    return np.stack([*(each * mask for each in channels), mask])


def mri_appearance(mri: Square) -> Array:
    """Brightness, brightness against its broad and near surroundings, and the mask, shaped (4, side, side)."""
    assert mri.picture is not None
    mask, grey = _shrunk(mri.mask), _shrunk(np.log(mri.picture[..., 0] + 0.15))
    # Subtracting the surroundings removes the shading of an endorectal coil.
    around = [
        cv2.GaussianBlur(grey * mask, (0, 0), each) / (cv2.GaussianBlur(mask, (0, 0), each) + 1e-3) for each in (10, 3)
    ]
    return np.stack([*(_standardised(each, mask) * mask for each in (grey, grey - around[0], grey - around[1])), mask])


def _shrunk(channel: Array) -> Array:
    small: Array = cv2.resize(channel, (APPEARANCE_SIDE, APPEARANCE_SIDE), interpolation=cv2.INTER_AREA)
    return small


def _standardised(channel: Array, mask: Array) -> Array:
    inside = channel[mask > 0.5]
    scaled: Array = np.clip((channel - inside.mean()) / (inside.std() + 1e-3), -4, 4)
    return scaled
