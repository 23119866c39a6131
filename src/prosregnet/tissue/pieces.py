"""The separate pieces of tissue on a slide of any organ and stain."""

import cv2
import numpy as np
import scipy

from prosregnet.geometry.affine import Array, Mask
from prosregnet.tissue.finding import find_tissue
from prosregnet.tissue.lighting import Lighting
from prosregnet.tissue.printing import find_printing
from prosregnet.tissue.shapes import closed, opened, reduced, resized

_MAP_SIDE = 512
_SMALLEST_PIECE = 0.002
"""As a share of the largest."""


def find_pieces(rgb: Array, lighting: Lighting) -> Array:
    """A map, at most 512 px across, that numbers the pieces from the largest down; 0 is glass, pen or a label.

    A piece includes its lumens. Where cells or alveoli lie apart, it is the area that they are spread over.
    """
    density = lighting.density(rgb)
    detail = np.abs(cv2.GaussianBlur(density, (0, 0), 1.0) - cv2.GaussianBlur(density, (0, 0), 4.0))
    textured = reduced(detail, _MAP_SIDE) > 1.0
    found = reduced(find_tissue(rgb).astype(np.float32), _MAP_SIDE) > 0.2
    if not lighting.is_fluorescent:
        marked = resized(closed(textured | found, 2), density.shape)
        is_glass = ~resized(find_printing(rgb, marked), found.shape)
        textured, found = textured & is_glass, found & is_glass
    # Pale or airy tissue, and thin cores, have texture but no solid body.
    spread = opened(closed(textured, 2), 7 if found.any() else 4)
    gap = int(np.clip(0.012 * np.sqrt(np.count_nonzero(found | spread)), 1, 6))
    if spread.sum() > 1.5 * found.sum():
        found, gap = found | spread, 2 * gap
    else:
        count, patches = cv2.connectedComponents(spread.view(np.uint8))
        is_missed = np.bincount(patches[found], minlength=count) < 0.3 * np.bincount(patches.ravel())
        found = found | (spread & is_missed[patches])
    region = scipy.ndimage.binary_fill_holes(closed(found, gap))
    return numbered_pieces(region if (region & textured).any() else np.zeros_like(region))


def numbered_pieces(region: Mask) -> Array:
    """The connected parts of a region, from 1 for the largest, without specks."""
    count, parts, stats, _ = cv2.connectedComponentsWithStats(region.view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    numbers = np.zeros(count, np.int32)
    numbers[1 + np.argsort(-areas)] = np.arange(1, count)
    numbers[1:][areas < _SMALLEST_PIECE * areas.max(initial=0)] = 0
    numbered: Array = numbers[parts]
    return numbered
