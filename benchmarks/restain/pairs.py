"""Pairs of real slides, each with points whose partners are known."""

import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.wholemount.cases import DATA
from prosregnet.geometry.affine import Array, apply_affine, pixel_centres
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.io.slides.slide import open_slide
from prosregnet.phantoms.restaining import STAINS, placement, rescanned, restained, smooth_noise
from prosregnet.tissue.finding import find_tissue

PAIRS = DATA / "slides" / "pairs"
TISSUES = [
    DATA / "slides/formats/cmu-1-small-region.svs",
    DATA / "slides/formats/no-pixel-size.svs",
    DATA / "slides/formats/OS-1-detail.ome.tif",
    PAIRS / "rat-kidney/he.jpg",
    DATA / "raw-sections/B.tiff",
    DATA / "raw-sections/D.tiff",
]
_MAX_SIDE = 2000


@dataclass(frozen=True)
class KnownPair:
    name: str
    fixed: Path
    moving: Path
    fixed_points: Array
    moving_points: Array

    def errors_px(self, transform: SlideTransform) -> Array:
        """In the fixed slide's pixels."""
        return np.linalg.norm(transform.moving_to_fixed(self.moving_points) - self.fixed_points, axis=1)


def restained_pairs(folder: Path, seed: int = 0) -> Iterator[KnownPair]:
    """Each tissue in each stain, at a random angle and scale, and every other one mirrored."""
    rng = np.random.default_rng(seed)
    for number, (path, stain) in enumerate(itertools.product(TISSUES, STAINS)):
        with open_slide(path) as slide:
            picture = slide.thumbnail(_MAX_SIDE)
        size = picture.shape[1], picture.shape[0]
        angle_deg, scale = rng.uniform(0, 360), rng.uniform(0.7, 1.4)
        matrix, moving_size = placement(size, angle_deg, scale, mirrored=(number + seed) % 2 == 1)
        scan = rescanned(restained(picture, stain, rng), matrix, moving_size, on_black=stain == "fluorescence")
        points = _tissue_points(picture, rng)
        files = saved_pair(folder, number, picture, scan)
        yield KnownPair(f"{path.name} as {stain}", *files, points, apply_affine(matrix, points))


def serial_pairs(folder: Path, seed: int = 0) -> Iterator[KnownPair]:
    """Stand-ins for serial sections: each tissue re-stained and bent, with its small structures moved at random.

    The truth is the bend alone, as no alignment should follow the small structures.
    """
    rng = np.random.default_rng(seed)
    for number, path in enumerate(TISSUES):
        with open_slide(path) as slide:
            picture = slide.thumbnail(_MAX_SIDE // 2)
        side = max(picture.shape)
        bend, jitter = (
            amplitude * np.dstack([smooth_noise(picture.shape, cell_px, rng) for _ in "xy"])
            for amplitude, cell_px in ((side / 150, side / 4), (2.5, 12))
        )
        grid = pixel_centres(*picture.shape[1::-1])
        places = (grid + bend + jitter).astype(np.float32)
        scan = cv2.remap(restained(picture, "ihc", rng), places, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        x, y = _tissue_points(scan, rng).astype(int).T
        files = saved_pair(folder, number, picture, scan)
        yield KnownPair(f"{path.name}, bent", *files, (grid + bend)[y, x], grid[y, x])


def scanned_pairs() -> list[KnownPair]:
    """Real scans of one section, on another scanner or in another stain."""
    return [pair for name in ("four-scanners", "restain-bladder", "ki67-two-scanners") for pair in _referenced(name)]


def _referenced(name: str) -> Iterator[KnownPair]:
    """A grid over the part of the fixed slide that both scans show, carried by the folder's reference affine."""
    reference = json.loads((PAIRS / name / "reference-affine.json").read_bytes())
    fixed = PAIRS / name / reference["fixed"]
    for file, rows in reference["moving_to_fixed"].items():
        with open_slide(fixed) as first, open_slide(fixed.with_name(file)) as second:
            points = (pixel_centres(15, 15).reshape(-1, 2) + 0.5) / 15 * first.size
            partners = apply_affine(np.linalg.inv([*rows, [0, 0, 1]]), points)
            shown = ((partners >= 0) & (partners < second.size)).all(axis=1)
        yield KnownPair(f"{name}: {file}", fixed, fixed.with_name(file), points[shown], partners[shown])


def kidney_pair() -> KnownPair:
    return _landmarked("rat-kidney", "pancytokeratin.jpg")


def lung_pair() -> KnownPair:
    return _landmarked("lung-serial", "cc10.jpg")


def turned(pair: KnownPair, folder: Path, angle_deg: float, *, mirrored: bool) -> KnownPair:
    picture = np.asarray(Image.open(pair.moving))
    matrix, size = placement(picture.shape[1::-1], angle_deg, mirrored=mirrored)
    path = folder / f"{pair.name}-{angle_deg:.0f}-{mirrored}.jpg"
    Image.fromarray(rescanned(picture, matrix, size)).save(path, quality=95)
    name = f"{pair.name}, {'mirrored and ' * mirrored}turned {angle_deg:.0f}°"
    return KnownPair(name, pair.fixed, path, pair.fixed_points, apply_affine(matrix, pair.moving_points))


def _landmarked(name: str, stain: str) -> KnownPair:
    images = [PAIRS / name / file for file in ("he.jpg", stain)]
    return KnownPair(name, *images, *(np.loadtxt(p.with_suffix(".csv"), delimiter=",", skiprows=1) for p in images))


def _tissue_points(picture: Array, rng: np.random.Generator) -> Array:
    return rng.permutation(np.argwhere(find_tissue(picture))[::97, ::-1])[:200].astype(float)


def saved_pair(folder: Path, number: int, picture: Array, scan: Array) -> tuple[Path, Path]:
    fixed, moving = folder / f"{number}-fixed.bmp", folder / f"{number}-moving.jpg"
    Image.fromarray(picture).save(fixed)
    Image.fromarray(scan).save(moving, quality=85)
    return fixed, moving
