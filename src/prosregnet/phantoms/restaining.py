"""Washes the stain out of an H&E picture and stains it again, to make pairs with a known answer."""

import cv2
import numpy as np

from prosregnet.geometry.affine import Array, affine_from, apply_affine, screen_turn
from prosregnet.io.slides.slide import Rgb

# Optical densities in red, green and blue, from Ruifrok and Johnston (2001).
HAEMATOXYLIN = (0.65, 0.70, 0.29)
EOSIN = (0.07, 0.99, 0.11)
DAB = (0.27, 0.57, 0.78)
STAINS = ("ihc", "haematoxylin", "fluorescence")
_GLASS = 245


def brightfield(amounts: list[Array], stains: list[tuple[float, float, float]]) -> Rgb:
    density = cv2.transform(np.dstack(amounts).astype(np.float32), np.transpose(stains).astype(np.float32))
    picture: Rgb = cv2.convertScaleAbs(cv2.exp(-density), alpha=_GLASS)
    return picture


def smooth_noise(shape: tuple[int, ...], cell_px: float, rng: np.random.Generator) -> Array:
    coarse = rng.standard_normal([int(side / cell_px) + 2 for side in shape[:2]], np.float32)
    noise: Array = cv2.resize(coarse, shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return noise


def restained(picture: Rgb, stain: str, rng: np.random.Generator) -> Rgb:
    """Keeps the nuclei, loses the eosin, and for IHC adds brown patches that the original does not have."""
    density = -np.log(np.clip(picture, 1, _GLASS).astype(np.float32) / _GLASS)
    unmixing = np.linalg.inv(np.transpose([HAEMATOXYLIN, EOSIN, np.cross(HAEMATOXYLIN, EOSIN)]))
    nuclei, cytoplasm, _ = cv2.split(np.maximum(cv2.transform(density, unmixing.astype(np.float32)), 0))
    nuclei = cv2.GaussianBlur(nuclei / (np.percentile(nuclei[::4, ::4], 99) + 1e-3), (0, 0), 0.7)
    if stain == "fluorescence":
        stained = np.clip(nuclei**2, 0, 1)[..., None] * np.array([30, 60, 240], np.float32)
    else:
        positive = np.clip(3 * smooth_noise(picture.shape, 40, rng) - 1, 0, 1) if stain == "ihc" else 0
        brown = positive * np.minimum(4 * (cytoplasm + nuclei), 1) * (0.9 + 0.2 * smooth_noise(picture.shape, 4, rng))
        stained = brightfield([0.7 * nuclei, brown], [HAEMATOXYLIN, DAB])
    noisy: Rgb = np.clip(stained + 2 * rng.standard_normal(picture.shape, np.float32), 0, 255).astype(np.uint8)
    return noisy


def placement(
    size: tuple[int, int], angle_deg: float, scale: float = 1.0, *, mirrored: bool = False
) -> tuple[Array, tuple[int, int]]:
    """The matrix that lays a picture of `size` on another slide, and a size for that slide which holds it all."""
    matrix = screen_turn(angle_deg) @ affine_from(np.diag([-scale if mirrored else scale, scale]))
    corners = apply_affine(matrix, np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size)
    width, height = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
    return affine_from(np.eye(2), -corners.min(axis=0)) @ matrix, (width, height)


def rescanned(picture: Rgb, matrix: Array, size: tuple[int, int], *, on_black: bool = False) -> Rgb:
    ground = (0 if on_black else _GLASS,) * 3
    scan: Rgb = cv2.warpAffine(picture, matrix[:2], size, flags=cv2.INTER_CUBIC, borderValue=ground)
    return scan


def printed_label(picture: Rgb, style: int = 0) -> Rgb:
    """With a label to its right: black print on the glass, on white or on yellow paper, or blue print, by `style`."""
    height = len(picture)
    label = np.full((500, 330, 3), _GLASS, np.uint8)
    paper = [(_GLASS,) * 3, (228, 228, 226), (240, 225, 150), (_GLASS,) * 3][style % 4]
    ink = (30, 40, 150) if style % 4 == 3 else (25, 25, 25)
    cv2.rectangle(label, (35, 30), (310, 470), paper, cv2.FILLED)
    for row, text in enumerate(["PATHOLOGY", "S24-10583", "BLOCK A3", "LEVEL 2"]):
        cv2.putText(label, text, (50, 85 + 55 * row), cv2.FONT_HERSHEY_SIMPLEX, 1.3, ink, 3, cv2.LINE_AA)
    code = cv2.resize(np.random.default_rng(0).integers(0, 2, (16, 16), np.uint8), (160, 160), interpolation=0)
    label[290:450, 90:250][code > 0] = ink
    label = cv2.resize(label, (round(0.66 * height), height), interpolation=cv2.INTER_AREA)
    return np.hstack([picture, label])
