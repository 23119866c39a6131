"""Labels, lettering and barcodes on a slide. They look alike on the slides of different patients."""

import cv2
import numpy as np

from prosregnet.geometry.affine import Array, Mask


def find_printing(rgb: Array, marked: Mask) -> Mask:
    """Those patches of `marked`, which is all that differs from the glass, that are paper or print.

    Tissue is uneven nearly all over, and has a colour. Paper is an even rectangle. Print is black, or one pure ink.
    """
    channels = cv2.split(rgb)
    darkest = np.minimum.reduce(channels)
    tint = np.maximum.reduce(channels) - darkest
    is_even = cv2.morphologyEx(darkest, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) <= 6
    is_colourless = np.percentile(tint[::2, ::2], 99.8) < 4
    printing = np.zeros(marked.shape, bool)
    for contour in cv2.findContours(marked.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(contour)
        box = np.s_[y : y + height, x : x + width]
        inside = cv2.drawContours(np.zeros((height, width), np.uint8), [contour], -1, (1,), -1, offset=(-x, -y)) > 0
        shades = darkest[box][inside].astype(int)
        ink_shade, paper_shade = np.percentile(shades, [2, 90])
        is_ink = shades <= (ink_shade + paper_shade) / 2
        evenness = is_even[box][inside].mean()
        is_rectangle = cv2.contourArea(contour) > 0.9 * np.prod(cv2.minAreaRect(contour)[1])
        is_bold = paper_shade - ink_shade > 70
        is_black = np.median(tint[box][inside][is_ink]) < 0.15 * (255 - np.median(shades[is_ink]))
        is_print = (is_black and (evenness > 0.25 or not is_colourless)) or (
            evenness > 0.25 and _is_coloured_ink(rgb[box][inside][is_ink], shades, ink_shade, paper_shade)
        )
        if (is_rectangle and evenness > 0.45) or (is_bold and is_print):
            printing[box] |= inside
    # A field of tissue can be an even rectangle too, but then there is nothing beside it.
    return printing if (marked & ~printing).sum() > 0.03 * marked.sum() else np.zeros_like(printing)


def _is_coloured_ink(colours: Array, shades: Array, ink_shade: float, paper_shade: float) -> bool:
    """Two tones with little between them, the darker a primary colour."""
    ink, between, paper = np.bincount(
        np.digitize((shades - ink_shade) / (paper_shade - ink_shade + 1), (0.25, 0.75)), minlength=3
    )
    lowest, middle, highest = np.sort(np.median(colours, axis=0))
    return bool(ink > 0.7 * between and paper > ink and highest - middle > 3 * (middle - lowest) + 30)
