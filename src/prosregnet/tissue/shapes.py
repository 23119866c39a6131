"""Operations on small masks, with sizes in pixels."""

import math
from collections import defaultdict
from functools import cached_property

import cv2
import numpy as np

from prosregnet.geometry.affine import Array, Mask

_LARGEST_KERNEL_RADIUS = 6
"""Past this, a distance transform is quicker than a kernel."""


def reduced(picture: Array, max_side: int) -> Array:
    size = np.maximum(np.rint(np.multiply(picture.shape[1::-1], min(1.0, max_side / max(picture.shape[:2])))), 1)
    smaller: Array = cv2.resize(picture, size.astype(int).tolist(), interpolation=cv2.INTER_AREA)
    return smaller


def resized(mask: Mask, shape: tuple[int, ...]) -> Mask:
    return np.asarray(cv2.resize(mask.view(np.uint8), shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0)


def depth(mask: Mask) -> Array:
    """Each pixel's distance from the nearest one outside the mask, or beyond the frame."""
    box, depths = _box_about(mask, 0), np.zeros(mask.shape, np.float32)
    depths[box] = cv2.distanceTransform(np.pad(mask[box], 1).view(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]
    return depths


def grown(mask: Mask, radius: float) -> Mask:
    larger = np.zeros_like(mask)
    if not mask.any():
        return larger
    box = _box_about(mask, math.ceil(radius) + 1)
    if radius > _LARGEST_KERNEL_RADIUS:
        larger[box] = cv2.distanceTransform((~mask[box]).view(np.uint8), cv2.DIST_L2, 5) <= radius
    else:
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius) + 1,) * 2)
        larger[box] = cv2.dilate(mask[box].view(np.uint8), disc)
    return larger


def _box_about(mask: Mask, margin: int) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.s_[max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin]


def opened(mask: Mask, radius: float) -> Mask:
    if np.count_nonzero(mask) < min(radius, *mask.shape) ** 2 / 2:  # Not even a quarter of the disc fits in a corner.
        return np.zeros_like(mask)
    return mask & grown(~grown(~mask, radius), radius)


def closed(mask: Mask, radius: float) -> Mask:
    margin = round(radius) + 1
    return ~opened(~np.pad(mask, margin), radius)[margin:-margin, margin:-margin]


def outer_contours(mask: Mask) -> list[Array]:
    return list(cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def painted(contours: list[Array], shape: tuple[int, ...]) -> Mask:
    canvas = np.zeros(shape[:2], np.uint8)
    for contour in contours:  # One at a time, or their overlaps would cancel.
        cv2.fillPoly(canvas, [contour], (1,))
    return canvas > 0


def without_holes(mask: Mask) -> Mask:
    return painted(outer_contours(mask), mask.shape)


def hulls(mask: Mask, linked_by: Mask | None = None) -> Mask:
    """The convex hull of a mask, or of each group of its parts that lie in one part of the larger `linked_by`."""
    links = np.ones_like(mask) if linked_by is None else linked_by
    numbers, groups = cv2.connectedComponents(links.view(np.uint8))[1], defaultdict(list)
    for contour in outer_contours(mask):
        groups[numbers[contour[0, 0, 1], contour[0, 0, 0]]].append(contour)
    return painted([cv2.convexHull(np.concatenate(group)) for group in groups.values()], mask.shape)


class Parts:
    """A mask's connected parts. Arrays over them start with an entry for the background."""

    def __init__(self, mask: Mask) -> None:
        self.count, self.numbers = cv2.connectedComponents(mask.view(np.uint8))
        self._mask, self._own = mask, self.numbers[mask]
        self.areas = np.bincount(self._own, minlength=self.count)

    @cached_property
    def lengths(self) -> Array:
        """The diagonals of their boxes."""
        diagonals = np.zeros(self.count)
        for contour in cv2.findContours(self._mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            part = self.numbers[contour[0, 0, 1], contour[0, 0, 0]]
            diagonals[part] = max(diagonals[part], math.hypot(*cv2.boundingRect(contour)[2:]))
        return diagonals

    def mean(self, values: Array) -> Array:
        return np.asarray(np.bincount(self._own, values[self._mask], self.count) / np.maximum(self.areas, 1))

    def most(self, values: Array) -> Array:
        most = np.zeros(self.count, values.dtype)
        np.maximum.at(most, self._own, values[self._mask])
        return most

    def where(self, chosen: Array) -> Mask:
        mask = np.zeros_like(self._mask)
        mask[self._mask] = chosen[self._own]
        return mask
