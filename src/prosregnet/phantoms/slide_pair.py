"""A piece of prostate scanned in H&E, and again after an immunostain, with the true mapping between the scans."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import shapely

from prosregnet.geometry.affine import Array, apply_affine, pixel_centres
from prosregnet.geometry.outlines import Region, moved_by
from prosregnet.io.annotations.drawing import write_qupath_geojson
from prosregnet.io.slides.pyramid_writer import TILE, write_pyramid
from prosregnet.io.slides.slide import Rgb
from prosregnet.phantoms.restaining import DAB, EOSIN, HAEMATOXYLIN, brightfield, placement, rescanned, smooth_noise

PIXEL_SIZE_UM = 2.0


@dataclass(frozen=True)
class SlidePairPhantom:
    fixed_path: Path
    moving_path: Path
    annotations_path: Path
    """The tumour, outlined on the moving slide."""
    fixed_to_moving: Array
    tumour: Region
    """In fixed pixels. It has a hole, where a benign gland is trapped."""
    landmarks: Array
    """Fixed points spread over the tissue."""

    def errors_px(self, mapped_landmarks: Array) -> Array:
        """How far, in fixed pixels, each landmark that was mapped to the moving slide is from its true place."""
        back = apply_affine(np.linalg.inv(self.fixed_to_moving), mapped_landmarks)
        errors: Array = np.linalg.norm(back - self.landmarks, axis=1)
        return errors


def write_slide_pair(
    folder: Path,
    *,
    seed: int = 0,
    size: tuple[int, int] = (2000, 1500),
    angle_deg: float = 137.0,
    scale: float = 0.85,
    mirrored: bool = True,
) -> SlidePairPhantom:
    folder.mkdir(parents=True, exist_ok=True)
    he, ihc, tumour = draw_section(size, np.random.default_rng(seed))
    fixed_to_moving, moving_size = placement(size, angle_deg, scale, mirrored=mirrored)
    landmarks = (0.3 + 0.1 * pixel_centres(5, 5).reshape(-1, 2)) * size
    phantom = SlidePairPhantom(
        folder / "he.ome.tif", folder / "ihc.ome.tif", folder / "ihc.geojson", fixed_to_moving, tumour, landmarks
    )
    _write(phantom.fixed_path, he, PIXEL_SIZE_UM)
    _write(phantom.moving_path, rescanned(ihc, fixed_to_moving, moving_size), PIXEL_SIZE_UM / scale)
    write_qupath_geojson(phantom.annotations_path, {"Tumor": moved_by(fixed_to_moving, tumour)})
    return phantom


def draw_section(size: tuple[int, int], rng: np.random.Generator) -> tuple[Rgb, Rgb, Region]:
    """One section in H&E and in IHC, and its tumour."""
    shape = size[::-1]
    outline = _blob(np.divide(size, 2), np.multiply(size, 0.42), rng)
    tumour_centre = np.multiply(size, (0.64, 0.56))
    tumour = _blob(tumour_centre, np.multiply(size, 0.14), rng) - shapely.Point(tumour_centre).buffer(0.035 * size[1])
    tissue, lumens, epithelium, nuclei, positive = (np.zeros(shape, np.uint8) for _ in range(5))
    cv2.fillPoly(tissue, [np.int32(outline.exterior.coords)], (255,))
    for x, y in rng.integers(0, size, (size[0] * size[1] // 350, 2)).tolist():
        cv2.ellipse(nuclei, (x, y), (3, 1), 40 + 50 * np.sin(x / 130 + y / 170), 0, 360, (170,), cv2.FILLED)
    for centre, radius, is_tumour in _glands(outline, tumour, rng):
        ring = np.int32(_blob(centre, radius * rng.uniform(0.75, 1.1, 2), rng, vertices=int(radius)).exterior.coords)
        cv2.fillPoly(nuclei, [ring], (0,))
        cv2.fillPoly(lumens, [ring], (255,))
        for layer in (epithelium, positive) if is_tumour else (epithelium,):
            cv2.polylines(layer, [ring], True, (255,), 7)
        for x, y in (ring + rng.integers(-1, 2, ring.shape)).tolist():
            cv2.circle(nuclei, (x, y), 2, (255,), cv2.FILLED)
    inside, lumen, lining, dark, brown = (
        cv2.GaussianBlur(layer & tissue, (0, 0), 0.9) / np.float32(255)
        for layer in (tissue, lumens & ~epithelium, epithelium, nuclei, positive)
    )
    stroma = (inside - lumen) * (1 + 0.15 * smooth_noise(shape, 6, rng) + 0.12 * smooth_noise(shape, 70, rng))
    he = brightfield([0.1 * stroma + 0.25 * lining + 0.9 * dark, 0.42 * stroma], [HAEMATOXYLIN, EOSIN])
    ihc = brightfield([0.13 * (inside - lumen) + 0.6 * dark, 0.9 * brown], [HAEMATOXYLIN, DAB])
    return he, ihc, tumour


def _glands(outline: Region, tumour: Region, rng: np.random.Generator) -> list[tuple[Array, float, bool]]:
    """Large benign glands, and small crowded ones in the tumour; none overlap."""
    placed = np.empty((0, 4))
    for region, radii, is_tumour in ((outline - tumour.buffer(25), (14, 55), False), (tumour, (7, 14), True)):
        tries = int(region.envelope.area / np.mean(radii) ** 2 / (1 if is_tumour else 3))
        centres = rng.uniform(region.bounds[:2], region.bounds[2:], (tries, 2))
        for centre in centres[shapely.contains_xy(region, *centres.T)]:
            radius = rng.uniform(*radii)
            if (np.linalg.norm(placed[:, :2] - centre, axis=1) > placed[:, 2] + radius + 7).all():
                placed = np.vstack([placed, [*centre, radius, is_tumour]])
    return [(row[:2], row[2], bool(row[3])) for row in placed]


def _blob(centre: Array, radii: Array, rng: np.random.Generator, vertices: int = 120) -> Region:
    angles = np.linspace(0, 2 * np.pi, vertices, endpoint=False)
    wobble = 1 + sum(0.14 / order * np.sin(order * angles + rng.uniform(0, 7)) for order in range(2, 7))
    return shapely.Polygon(centre + radii * np.column_stack([wobble * np.cos(angles), wobble * np.sin(angles)]))


def _write(path: Path, picture: Rgb, pixel_size_um: float) -> None:
    def tile_at(left: int, top: int) -> Rgb:
        return np.ascontiguousarray(picture[top : top + TILE, left : left + TILE])

    write_pyramid(path, (picture.shape[1], picture.shape[0]), tile_at, pixel_size_um)
