"""The square in which registration methods see a gland: -1 to 1 from edge to edge, x right and y down."""

import cv2
import numpy as np
import shapely

from prosregnet.geometry.affine import Array, affine_from, apply_affine, pixel_centres
from prosregnet.geometry.outlines import Region, parts_of

GLAND_HALF_WIDTH = 0.8
"""A gland's bounding box fills this much of the square, which leaves it room to move."""


def pixel_to_square(side: int) -> Array:
    return affine_from(np.eye(2) * 2 / side, 1 / side - 1)


def square_centres(side: int) -> Array:
    """The centres of the square's pixels, shaped (side², 2)."""
    return apply_affine(pixel_to_square(side), pixel_centres(side, side)).reshape(-1, 2)


def square_around(region: Region, upright_to_frame: Array) -> Array:
    """From the square to the region's frame, such that the region stands upright and its box is centred."""
    upright = apply_affine(np.linalg.inv(upright_to_frame), shapely.get_coordinates(region))
    low, high = upright.min(axis=0), upright.max(axis=0)
    square_to_frame: Array = upright_to_frame @ affine_from(
        np.diag(high - low) / 2 / GLAND_HALF_WIDTH, (low + high) / 2
    )
    return square_to_frame


def sample_square(picture: Array, square_to_pixel: Array, side: int) -> Array:
    """Resample a picture into the square, averaging over each pixel where that shrinks it."""
    shrink = np.linalg.norm(square_to_pixel[:2, :2], axis=0).max() * 2 / side
    fine = side * int(np.clip(np.ceil(shrink), 1, 8))
    matrix = (square_to_pixel @ pixel_to_square(fine))[:2]
    sampled = cv2.warpAffine(picture, matrix, (fine, fine), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    averaged: Array = cv2.resize(sampled, (side, side), interpolation=cv2.INTER_AREA)
    return averaged


def draw_square(region: Region, side: int) -> Array:
    """How much of each pixel a region without holes covers, from 0 to 1."""
    fine, fraction_bits = 4 * side, 4
    to_pixel = np.linalg.inv(pixel_to_square(fine))
    canvas = np.zeros((fine, fine), np.uint8)
    for part in parts_of(region):
        ring = apply_affine(to_pixel, shapely.get_coordinates(part.exterior)) * 2**fraction_bits
        cv2.fillPoly(canvas, [np.rint(ring).astype(np.int32)], 255, shift=fraction_bits)
    cover: Array = cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    return cover
