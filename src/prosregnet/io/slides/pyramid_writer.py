"""Writes pyramidal OME-TIFF one tile at a time, so that no level is ever held whole."""

import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

import cv2
import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray

from prosregnet.io.slides.slide import Colour, Rgb, Slide
from prosregnet.progress import Progress, silent

TILE = 512
_GRID_STEP = 8
"""Mappings are evaluated every so many output pixels, and interpolated in between."""
_QUALITIES = (90, 85, 80, 70, 60, 50, 40, 30, 20)

PointMapping = Callable[[NDArray[np.float64]], NDArray[Any]]
TileRenderer = Callable[[int, int], Rgb]
"""From a tile's left and top to its TILE x TILE pixels, or to those of them that are on the image."""


def level_sizes(size: tuple[int, int], factor: int = 2) -> list[tuple[int, int]]:
    sizes = [size]
    while max(sizes[-1]) > TILE or (len(sizes) == 1 and min(size) >= 64):
        sizes.append((-(-sizes[-1][0] // factor), -(-sizes[-1][1] // factor)))
    return sizes


def tile_corners(size: tuple[int, int]) -> list[tuple[int, int]]:
    return [(left, top) for top in range(0, size[1], TILE) for left in range(0, size[0], TILE)]


def encode_tile(tile: Rgb, quality: int) -> bytes:
    return bytes(imagecodecs.jpeg8_encode(tile, level=quality, subsampling=(2, 2), optimize=True))


def write_encoded_pyramid(
    path: Path,
    sizes: list[tuple[int, int]],
    tiles_of_level: Callable[[int], Iterator[bytes]],
    pixel_size_um: float | None,
) -> None:
    """Tiles come from `encode_tile`, in the order of `tile_corners`."""
    metadata: dict[str, Any] = {"axes": "YXS"}
    if pixel_size_um:
        metadata |= {"PhysicalSizeX": pixel_size_um, "PhysicalSizeY": pixel_size_um}
    with tifffile.TiffWriter(path, bigtiff=True, ome=True) as tiff:
        for level, (width, height) in enumerate(sizes):
            options: dict[str, Any] = {"subfiletype": 1, "metadata": None}
            if level == 0:
                options = {"subifds": len(sizes) - 1, "metadata": metadata}
            if pixel_size_um:
                per_cm = 1e4 / pixel_size_um * width / sizes[0][0]
                options |= {"resolution": (per_cm, per_cm), "resolutionunit": "CENTIMETER"}
            tiff.write(
                tiles_of_level(level),
                shape=(height, width, 3),
                dtype=np.uint8,
                tile=(TILE, TILE),
                photometric="rgb",
                compression="jpeg",
                subsampling=(2, 2),
                **options,
            )


def write_warped_slide(
    path: Path,
    slide: Slide,
    size: tuple[int, int],
    output_to_slide: PointMapping,
    *,
    pixel_size_um: float | None = None,
    fill: Colour | None = None,
    max_bytes: int | None = None,
    progress: Progress = silent,
) -> None:
    """Write `slide`, resampled once, as an image of `size` (width, height).

    `output_to_slide` takes (n, 2) output pixels to level-0 pixels of the slide; it must be
    smooth, and safe to call from several threads. `fill` defaults to the slide's background.
    The JPEG quality is 90, or less where that is needed to stay within `max_bytes`.
    """
    fill = slide.background if fill is None else fill

    def render(left: int, top: int) -> Rgb:
        return slide.sample(grid_through(output_to_slide, (left, top), (TILE, TILE)), fill=fill)

    write_pyramid(path, size, render, pixel_size_um, max_bytes, progress)


def grid_through(
    mapping: PointMapping, corner_xy: tuple[float, float], size: tuple[int, int], step: float = 1.0
) -> NDArray[np.float32]:
    """Where a smooth mapping takes the (height, width) points `corner_xy + step * (x, y)`."""
    # One node beyond each edge, at the centres of the blocks that cv2.resize spreads them over.
    x, y = (
        corner + step * ((np.arange(-1, -(-side // _GRID_STEP) + 1) + 0.5) * _GRID_STEP - 0.5)
        for corner, side in zip(corner_xy, size, strict=True)
    )
    nodes = np.stack(np.meshgrid(x, y), axis=-1)
    mapped = np.asarray(mapping(nodes.reshape(-1, 2)), np.float32).reshape(nodes.shape)
    dense = cv2.resize(mapped, None, fx=_GRID_STEP, fy=_GRID_STEP, interpolation=cv2.INTER_LINEAR)
    return np.asarray(dense[_GRID_STEP:, _GRID_STEP:][: size[1], : size[0]], np.float32)


def write_pyramid(
    path: Path,
    size: tuple[int, int],
    render: TileRenderer,
    pixel_size_um: float | None = None,
    max_bytes: int | None = None,
    progress: Progress = silent,
) -> None:
    """Render each tile once, and average the smaller levels from them. The file appears whole."""
    sizes = level_sizes(size)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as scratch:
        draft = Path(scratch) / path.name
        for quality in _qualities_within(max_bytes, size, render):
            with (Path(scratch) / "tiles").open("w+b") as file:
                spool = _TileSpool(file, sizes, quality)
                spool.fill(render, progress)
                if max_bytes and file.tell() > 0.98 * max_bytes and quality != _QUALITIES[-1]:
                    continue
                write_encoded_pyramid(draft, sizes, spool.tiles_of_level, pixel_size_um)
                break
        draft.replace(path)


def _qualities_within(max_bytes: int | None, size: tuple[int, int], render: TileRenderer) -> tuple[int, ...]:
    """Qualities to try, from the best that a sample of tiles says will fit."""
    if max_bytes is None:
        return _QUALITIES
    corners = tile_corners(size)
    chosen = np.random.default_rng(0).permutation(len(corners))[: max(4, min(len(corners) // 20, 96))]
    tiles = [render(*corners[index]) for index in chosen]
    for index, quality in enumerate(_QUALITIES):
        tile_bytes = np.mean([len(encode_tile(tile, quality)) for tile in tiles])
        if 1.5 * tile_bytes * size[0] * size[1] / TILE**2 <= max_bytes:
            return _QUALITIES[index:]
    return _QUALITIES[-1:]


class _TileSpool:
    """Encoded tiles of every level, kept on disk until TIFF's level-by-level order is possible.

    Tiles are made in quadtree order: each level is finished from four tiles of the one below, and
    neighbours follow each other, so the source's tile cache serves any rotation.
    """

    def __init__(self, file: IO[bytes], sizes: list[tuple[int, int]], quality: int) -> None:
        self._file, self._sizes, self._quality = file, sizes, quality
        self._spans: dict[tuple[int, int, int], tuple[int, int]] = {}

    def fill(self, render: TileRenderer, progress: Progress) -> None:
        top_level = len(self._sizes) - 1
        corners = list(self._leaves(top_level, 0, 0))
        workers = min(os.cpu_count() or 1, 8)
        with ThreadPoolExecutor(workers) as pool:
            # Executor.map would render every tile ahead of a slow disk, and could not be cancelled.
            jobs = (pool.submit(partial(self._make, render, *corner)) for corner in corners)
            ahead: deque[Future[tuple[bytes, Rgb]]] = deque(islice(jobs, 2 * workers))

            def finished() -> Iterator[tuple[bytes, Rgb]]:
                for done in range(len(corners)):
                    progress(done / len(corners), "Writing the image")
                    ahead.extend(islice(jobs, 1))
                    yield ahead.popleft().result()

            self._build(top_level, 0, 0, finished())

    def tiles_of_level(self, level: int) -> Iterator[bytes]:
        for left, top in tile_corners(self._sizes[level]):
            offset, length = self._spans[level, left, top]
            self._file.seek(offset)
            yield self._file.read(length)

    def _children(self, level: int, left: int, top: int) -> list[tuple[int, int]]:
        width, height = self._sizes[level - 1]
        corners = [(2 * left + x, 2 * top + y) for y in (0, TILE) for x in (0, TILE)]
        return [(x, y) for x, y in corners if x < width and y < height]

    def _leaves(self, level: int, left: int, top: int) -> Iterator[tuple[int, int]]:
        if level == 0:
            yield left, top
            return
        for child in self._children(level, left, top):
            yield from self._leaves(level - 1, *child)

    def _make(self, render: TileRenderer, left: int, top: int) -> tuple[bytes, Rgb]:
        return self._encode_and_halve(render(left, top), 0, left, top)

    def _encode_and_halve(self, tile: Rgb, level: int, left: int, top: int) -> tuple[bytes, Rgb]:
        width, height = self._sizes[level][0] - left, self._sizes[level][1] - top
        if min(width, height) < TILE:  # Flat beyond the edge: it is cheap, and averages correctly.
            below, beside = max(0, TILE - height), max(0, TILE - width)
            tile = np.pad(tile[:height, :width], ((0, below), (0, beside), (0, 0)), "edge")
        half = cv2.resize(tile, (TILE // 2, TILE // 2), interpolation=cv2.INTER_AREA)
        return encode_tile(tile, self._quality), np.asarray(half, np.uint8)

    def _build(self, level: int, left: int, top: int, leaves: Iterator[tuple[bytes, Rgb]]) -> Rgb:
        if level == 0:
            encoded, half = next(leaves)
        else:
            tile = np.empty((TILE, TILE, 3), np.uint8)
            for x, y in self._children(level, left, top):
                quarter = tile[y // 2 - top :, x // 2 - left :][: TILE // 2, : TILE // 2]
                quarter[:] = self._build(level - 1, x, y, leaves)
            encoded, half = self._encode_and_halve(tile, level, left, top)
        self._spans[level, left, top] = self._file.tell(), len(encoded)
        self._file.write(encoded)
        return half
