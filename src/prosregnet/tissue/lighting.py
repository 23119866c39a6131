"""How a slide was lit, and what its empty parts look like."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from prosregnet.geometry.affine import Array

# Haematoxylin, which nearly every stain shares, absorbs red most of all.
_BRIGHTFIELD_WEIGHTS = np.array([[0.5, 0.35, 0.15]], np.float32)
_FLUORESCENCE_WEIGHTS = np.full((1, 3), 0.6, np.float32)


@dataclass(frozen=True)
class Lighting:
    is_fluorescent: bool
    on_black: bool = False
    """A brightfield picture that was padded with black, or cut out and laid on it."""

    @classmethod
    def of(cls, rgb: Array) -> Self:
        brightest = np.maximum.reduce(cv2.split(rgb))
        lit = brightest > 24
        if not lit.any():
            return cls(is_fluorescent=True)
        has_glass = np.mean(np.minimum.reduce(cv2.split(rgb))[lit] > 200) > 0.25
        typical = np.median(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)[lit])
        if lit.mean() > 0.98:
            return cls(is_fluorescent=bool(typical < 70 and not has_glass))
        hull_area = cv2.contourArea(cv2.convexHull(cv2.findNonZero(lit.view(np.uint8))))
        is_brightfield = bool(lit.sum() > 0.85 * hull_area and (has_glass or typical > 125))
        return cls(is_fluorescent=not is_brightfield, on_black=is_brightfield)

    def density(self, rgb: Array) -> Array:
        """One channel, in grey levels, that is high where there is stain and low on any empty ground."""
        if self.is_fluorescent:
            glow: Array = cv2.transform(rgb.astype(np.float32), _FLUORESCENCE_WEIGHTS)
            return glow
        density: Array = 255 - cv2.transform(rgb.astype(np.float32), _BRIGHTFIELD_WEIGHTS)
        if self.on_black:
            density[cv2.dilate((density > 235).view(np.uint8), np.ones((3, 3), np.uint8)) > 0] = 10
        return density
