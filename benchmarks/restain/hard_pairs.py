"""Stand-ins for distant serial sections, and pairs of different patients, made from the real tissue at hand."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from benchmarks.wholemount.cases import DATA, patient_folders
from prosregnet.geometry.affine import Array, apply_affine, pixel_centres
from prosregnet.io.slides.slide import open_slide
from prosregnet.phantoms.restaining import placement, printed_label, rescanned, restained, smooth_noise
from prosregnet.tissue.finding import find_tissue

from .pairs import PAIRS, TISSUES, KnownPair, saved_pair

SIDE_PX = 800
_GLASS = 245
SOURCES = [
    *TISSUES,
    PAIRS / "lung-serial/he.jpg",
    *(DATA / "quadrants" / f"{name}.jpg" for name in ("ul", "lr")),
    DATA / "wholemount/train/p01/sections/s04.jpg",
]


def hard_pairs(folder: Path, count: int, seed: int) -> Iterator[KnownPair]:
    """Each has its fine detail replaced, another stain, a bend, and any angle, scale and side.

    Every other one is pale. In turn, a pair is also left whole, cropped, torn, or labelled on both slides.
    """
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        path, damage = (
            SOURCES[number % len(SOURCES)],
            ("whole", "cropped", "torn", "labelled")[(number + number // 20) % 4],
        )
        picture = _picture(path)
        shape, is_pale = picture.shape, rng.random() < 0.5
        scan = restained(_with_other_detail(picture, rng), rng.choice(["ihc", "haematoxylin"]), rng)
        if is_pale:
            scan = cv2.convertScaleAbs(scan, alpha=0.35, beta=0.65 * _GLASS)
        grid = pixel_centres(*shape[1::-1])
        places = grid + SIDE_PX / 120 * np.dstack([smooth_noise(shape, SIDE_PX / 3, rng) for _ in "xy"])
        is_shown = np.ones(shape[:2], bool)
        turn = rng.uniform(0, 2 * np.pi)
        across = (grid - np.divide(shape[1::-1], 2)) @ (np.cos(turn), np.sin(turn))
        if damage == "torn":
            width = SIDE_PX / 30
            places -= (across > 0.1 * SIDE_PX)[..., None] * width * np.array([np.cos(turn), np.sin(turn)])
            is_shown = (across < 0.1 * SIDE_PX) | (across > 0.1 * SIDE_PX + width)
        elif damage == "cropped":
            is_shown = across < 0.12 * SIDE_PX
        scan = cv2.remap(scan, places.astype(np.float32), None, cv2.INTER_LINEAR, borderValue=(_GLASS,) * 3)
        scan[~is_shown] = _GLASS
        tissue = cv2.remap(find_tissue(picture).view(np.uint8), places.astype(np.float32), None, cv2.INTER_NEAREST)
        y, x = rng.permutation(np.argwhere(is_shown & (tissue > 0))[::31])[:200].T
        matrix, size = placement(shape[1::-1], rng.uniform(0, 360), rng.uniform(0.8, 1.25), mirrored=rng.random() < 0.5)
        scan = rescanned(scan, matrix, size)
        if damage == "labelled":
            picture, scan = (printed_label(each, number // 4) for each in (picture, scan))
        name = f"{path.name}, {damage}{', pale' * is_pale}"
        yield KnownPair(
            name, *saved_pair(folder, number, picture, scan), places[y, x], apply_affine(matrix, grid[y, x])
        )


def unrelated_pairs(folder: Path, count: int, seed: int) -> Iterator[tuple[Path, Path]]:
    """Four in five are prostates of two patients, which look most alike. Every other pair has the same label."""
    patients = [sorted(each.glob("sections/*.jpg")) for each in patient_folders("train")]
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        groups = patients if number % 5 else [[path] for path in SOURCES[:8]]
        first, second = (_picture(rng.choice(groups[index])) for index in rng.choice(len(groups), 2, replace=False))
        if rng.random() < 0.5:
            second = restained(second, "ihc", rng)
        if number % 2:
            first, second = (printed_label(each, number // 2) for each in (first, second))
        yield saved_pair(folder, number, first, second)


@cache
def _picture(path: Path) -> Array:
    with open_slide(path) as slide:
        picture = slide.thumbnail(SIDE_PX).copy()
        if slide.background == (0, 0, 0):
            picture[cv2.dilate((picture.max(axis=2) < 40).view(np.uint8), np.ones((3, 3), np.uint8)) > 0] = _GLASS
    return picture


def _with_other_detail(picture: Array, rng: np.random.Generator) -> Array:
    """Keeps what is wider than about 2% of the picture, and takes everything finer from other places in it."""
    coarse = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), max(picture.shape) / 200)
    detail = picture - coarse
    strength = np.sqrt(cv2.GaussianBlur((detail**2).mean(axis=2), (0, 0), 6))[..., None] + 1
    other = np.roll((detail / strength)[::-1], rng.integers(30, 90, 2), axis=(0, 1))
    return np.clip(coarse + other * strength, 0, 255).astype(np.uint8)
