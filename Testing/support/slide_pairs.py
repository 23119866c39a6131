"""Small re-stained pairs, drawn once."""

from functools import cache

import cv2
import numpy as np
from PIL import Image

from prosregnet.geometry.affine import pixel_centres
from prosregnet.phantoms.slide_pair import draw_section

SIZE = (800, 600)
POINTS = (0.3 + 0.1 * pixel_centres(5, 5).reshape(-1, 2)) * SIZE


@cache
def section(seed=0):
    """In H&E and in IHC, and its tumour."""
    return draw_section(SIZE, np.random.default_rng(seed))


def saved(path, picture):
    Image.fromarray(picture).save(path, compress_level=1)
    return path


def unbend(points):
    """From a point of a `bent` picture to the same spot of the original."""
    return points + 8 * np.sin(points[..., ::-1] / 70)


def bent(picture):
    places = unbend(pixel_centres(*picture.shape[1::-1])).astype(np.float32)
    return cv2.remap(picture, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
