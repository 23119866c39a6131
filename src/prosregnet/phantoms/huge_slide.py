"""Gigapixel pyramidal slides, made quickly from a small picture."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from prosregnet.geometry.affine import Array, affine_from, resized_to_original
from prosregnet.io.slides.pyramid_writer import TILE, encode_tile, level_sizes, tile_corners, write_encoded_pyramid
from prosregnet.io.slides.slide import Rgb

_LEVEL_FACTOR = 4  # As in Aperio's slides.
_TEXTURE_SIDE = 2048
_QUALITY = 70


def write_huge_slide(
    path: Path,
    picture: Rgb,
    size: tuple[int, int] = (50_000, 40_000),
    *,
    pixel_size_um: float | None = None,
    slide_to_scene: Array | None = None,
) -> None:
    """Write an OME-TIFF of `picture` stretched to `size`, with nuclei to see at full resolution.

    That stretched picture is the scene. With a 3 x 3 `slide_to_scene`, the slide shows the scene
    through that mapping, nuclei included, so that two slides make a pair with a known answer.
    """
    sizes = level_sizes(size, _LEVEL_FACTOR)
    to_scene = np.eye(3) if slide_to_scene is None else slide_to_scene
    scene_to_picture = resized_to_original(size, picture.shape[1::-1])
    ground = tuple(picture[0, 0].tolist())
    tissue = np.clip(4 * np.abs(picture.astype(int) - ground).max(axis=2) - 40, 0, 255).astype(np.uint8)
    nuclei = _nuclei_texture()

    @cache
    def flat_tile(colour: tuple[int, ...]) -> bytes:
        return encode_tile(np.full((TILE, TILE, 3), colour, np.uint8), _QUALITY)

    def tiles_of_level(level: int) -> Iterator[bytes]:
        downsample = _LEVEL_FACTOR**level
        side = max(1, _TEXTURE_SIDE // downsample)
        texture = cv2.resize(nuclei, (side, side), interpolation=cv2.INTER_AREA)
        level_to_scene = to_scene @ resized_to_original((1, 1), (downsample, downsample))
        scene_to_texture = resized_to_original(nuclei.shape, texture.shape)
        for corner in tile_corners(sizes[level]):
            tile_to_scene = level_to_scene @ affine_from(np.eye(2), corner)
            amount = _enlarged(tissue, scene_to_picture @ tile_to_scene, (0,))
            if level == 0 and not amount.any():
                yield flat_tile(ground)
                continue
            to_texture = scene_to_texture @ tile_to_scene
            to_texture[:2, 2] %= side
            shade = cv2.multiply(_warped(texture, to_texture, TILE, cv2.BORDER_WRAP), amount, scale=1 / 255)
            colour = _enlarged(picture, scene_to_picture @ tile_to_scene, ground)
            tile = cv2.multiply(colour, cv2.cvtColor(255 - shade, cv2.COLOR_GRAY2RGB), scale=1 / 255)
            yield encode_tile(tile, _QUALITY)

    write_encoded_pyramid(path, sizes, tiles_of_level, pixel_size_um)


def _enlarged(picture: Array, tile_to_picture: Array, ground: tuple[int, ...]) -> Array:
    """Warps only as many pixels as the picture has detail for, since resizing is much cheaper."""
    side = int(np.clip(8 * TILE * np.hypot(*tile_to_picture[:2, 0]), 32, TILE))
    to_picture = tile_to_picture @ resized_to_original((side, side), (TILE, TILE))
    enlarged: Array = cv2.resize(_warped(picture, to_picture, side, cv2.BORDER_CONSTANT, ground), (TILE, TILE))
    return enlarged


def _warped(picture: Array, to_picture: Array, side: int, border: int, ground: tuple[int, ...] = (0,)) -> Array:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped: Array = cv2.warpAffine(
        picture, to_picture[:2], (side, side), flags=flags, borderMode=border, borderValue=ground
    )
    return warped


def _nuclei_texture() -> Array:
    rng = np.random.default_rng(0)
    texture = np.zeros((_TEXTURE_SIDE, _TEXTURE_SIDE), np.uint8)
    for x, y, length, width, angle, shade in rng.integers(
        (0, 0, 6, 4, 0, 60), (_TEXTURE_SIDE, _TEXTURE_SIDE, 13, 8, 180, 150), (2500, 6)
    ).tolist():
        cv2.ellipse(texture, (x, y), (length, width), angle, 0, 360, (shade,), cv2.FILLED)
    blurred: Array = cv2.GaussianBlur(texture, (0, 0), 1.2)
    return blurred
