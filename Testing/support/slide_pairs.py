"""Small re-stained pairs, drawn once."""

from functools import cache

import cv2
import numpy as np
import tifffile
from PIL import Image

from prosregnet.geometry.affine import pixel_centres
from prosregnet.phantoms.restaining import restained, smooth_noise
from prosregnet.phantoms.slide_pair import draw_section

SIZE = (800, 600)
POINTS = (0.3 + 0.1 * pixel_centres(5, 5).reshape(-1, 2)) * SIZE
NAMES = ["CD3", "CD8", "Blank", "DAPI", "PanCK"]
SHIFT = (12, -7)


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


def planes():
    rng = np.random.default_rng(0)
    nuclei = 150.0 * restained(section()[0], "fluorescence", rng)[..., 2]
    markers = [nuclei * (smooth_noise(nuclei.shape, 30, rng) > 1.2) for _ in range(3)]
    stack = np.stack([*markers[:2], 0 * nuclei, nuclei, markers[2]])
    return (stack + rng.uniform(100, 300, stack.shape)).astype(np.uint16)


def multiplex(path, names):
    metadata = {"axes": "CYX"} | ({"Channel": {"Name": names}} if names else {})
    tifffile.imwrite(path, np.roll(planes(), SHIFT[::-1], (1, 2)), photometric="minisblack", metadata=metadata)
    return path
