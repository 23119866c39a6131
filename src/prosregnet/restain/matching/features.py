"""Descriptions of a picture that change little with the stain."""

import cv2
import numpy as np

from prosregnet.geometry.affine import Array

_NOISE = 0.3
"""In grey levels. Fainter detail is not amplified."""


def local_contrast(density: Array, sigma: float = 1.0, floor: float = 0.1) -> Array:
    """Fine detail at an even strength, so that neither the outline nor a strongly stained spot dominates.

    Detail with less than `floor` times the picture's mean power is not raised to that strength.
    """
    detail = cv2.GaussianBlur(density, (0, 0), sigma) - cv2.GaussianBlur(density, (0, 0), 3.5 * sigma)
    power = detail * detail
    contrast: Array = detail / np.sqrt(cv2.GaussianBlur(power, (0, 0), 3 * sigma) + (floor * power.mean() + _NOISE**2))
    return contrast


def edge_directions(density: Array) -> tuple[Array, Array]:
    """The gradient at twice its angle, which is the same whichever side of an edge is the darker."""
    smooth = cv2.GaussianBlur(density, (0, 0), 0.9)
    dx, dy = (cv2.Sobel(smooth, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    power = dx * dx + dy * dy
    norm = power + (0.5 * power.mean() + _NOISE**2)
    across, diagonal = (dx * dx - dy * dy) / norm, 2 * dx * dy / norm
    # A long straight border would otherwise match any other.
    return across - cv2.blur(across, (11, 11)), diagonal - cv2.blur(diagonal, (11, 11))


def polarity_of(first_contrast: Array, second_contrast: Array) -> float:
    """-1 where what is dense in one aligned picture is clearly faint in the other, and otherwise 1."""
    product = np.vdot(first_contrast, second_contrast)
    return -1.0 if product < -0.08 * np.linalg.norm(first_contrast) * np.linalg.norm(second_contrast) else 1.0


def as_bytes(contrast: Array) -> Array:
    """Local contrast in the 8 bits that SIFT takes."""
    picture: Array = np.clip(128 + 50 * contrast, 0, 255).astype(np.uint8)
    return picture
