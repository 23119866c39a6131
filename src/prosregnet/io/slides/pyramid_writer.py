"""Writes pyramidal OME-TIFF one tile at a time, so that no level is ever held whole."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, islice
from pathlib import Path
from typing import IO, Any

import cv2
import imagecodecs
import numpy as np
import tifffile

from prosregnet.geometry.affine import Array
from prosregnet.geometry.slide_transform import PointMapping, grid_through
from prosregnet.io.files import scratch_folder
from prosregnet.io.slides.channels import Channel
from prosregnet.io.slides.slide import Colour, Slide
from prosregnet.progress import Progress, silent

TILE = 512
QUALITY = 90
_LOSSLESS = {"deflate": partial(imagecodecs.deflate_encode, level=3), "lzw": imagecodecs.lzw_encode}
COMPRESSIONS = ("jpeg", *_LOSSLESS)
_BYTE = np.dtype(np.uint8)

TileRenderer = Callable[[int, int], Array]
"""From a tile's left and top to its (TILE, TILE, channels) samples, or to those of them that are on the image."""


@dataclass(frozen=True)
class Encoding:
    """How an image is stored."""

    compression: str = "jpeg"
    quality: int = QUALITY
    channels: Sequence[Channel] = ()
    """Each gets a plane of its own. With none, the image is 8-bit RGB."""
    dtype: np.dtype[Any] = _BYTE

    @property
    def has_predictor(self) -> bool:
        return self.compression != "jpeg" and self.dtype.kind in "iu"

    def encode(self, tile: Array) -> list[bytes]:
        """A plane at a time."""
        planes = [np.ascontiguousarray(plane) for plane in np.moveaxis(tile, 2, 0)] if self.channels else [tile]
        if self.compression == "jpeg":
            return [encode_tile(plane, self.quality) for plane in planes]
        if self.has_predictor:
            planes = [imagecodecs.delta_encode(plane, axis=1) for plane in planes]
        return [bytes(_LOSSLESS[self.compression](plane)) for plane in planes]


def level_sizes(size: tuple[int, int], factor: int = 2) -> list[tuple[int, int]]:
    sizes = [size]
    while max(sizes[-1]) > TILE or (len(sizes) == 1 and min(size) >= 64):
        sizes.append((-(-sizes[-1][0] // factor), -(-sizes[-1][1] // factor)))
    return sizes


def tile_corners(size: tuple[int, int]) -> list[tuple[int, int]]:
    return [(left, top) for top in range(0, size[1], TILE) for left in range(0, size[0], TILE)]


def encode_tile(tile: Array, quality: int) -> bytes:
    return bytes(
        imagecodecs.jpeg8_encode(tile, level=quality, subsampling=(2, 2) if tile.ndim == 3 else None, optimize=True)
    )


def write_encoded_pyramid(
    path: Path,
    sizes: list[tuple[int, int]],
    tiles_of_level: Callable[[int], Iterator[bytes]],
    pixel_size_um: float | None,
    encoding: Encoding | None = None,
) -> None:
    """Tiles come encoded, plane after plane, in the order of `tile_corners`."""
    encoding = encoding or Encoding()
    channels = encoding.channels
    metadata: dict[str, Any] = {"axes": "YXS"}
    if channels:
        stated = {"Name": [channel.name for channel in channels]}
        colours = (
            {"Color": [channel.colour or -1 for channel in channels]} if any(each.colour for each in channels) else {}
        )
        metadata = {"axes": "CYX", "Channel": stated | colours}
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
                shape=(len(channels), height, width) if channels else (height, width, 3),
                dtype=encoding.dtype,
                tile=(TILE, TILE),
                photometric="minisblack" if channels else "rgb",
                compression="adobe_deflate" if encoding.compression == "deflate" else encoding.compression,
                predictor=encoding.has_predictor,
                subsampling=(2, 2) if encoding.compression == "jpeg" and not channels else None,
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
    progress: Progress = silent,
) -> None:
    """Write `slide`, resampled once, as an image of `size` (width, height).

    `output_to_slide` takes (n, 2) output pixels to level-0 pixels of the slide; it must be
    smooth, and safe to call from several threads. `fill` defaults to the slide's background.
    """
    fill = slide.background if fill is None else fill

    def render(left: int, top: int) -> Array:
        return slide.sample(grid_through(output_to_slide, (left, top), (TILE, TILE)), fill=fill)

    write_pyramid(path, size, render, pixel_size_um, progress=progress)


def write_pyramid(
    path: Path,
    size: tuple[int, int],
    render: TileRenderer,
    pixel_size_um: float | None = None,
    encoding: Encoding | None = None,
    progress: Progress = silent,
) -> None:
    """Render each tile once, and average the smaller levels from them. The file appears whole."""
    sizes, encoding = level_sizes(size), encoding or Encoding()
    with scratch_folder(path.parent) as scratch:
        with (scratch / "tiles").open("w+b") as file:
            spool = _TileSpool(file, sizes, encoding)
            spool.fill(render, progress)
            write_encoded_pyramid(scratch / path.name, sizes, spool.tiles_of_level, pixel_size_um, encoding)
        (scratch / path.name).replace(path)


class _TileSpool:
    """Encoded tiles of every level, kept on disk until TIFF's level-by-level order is possible.

    Tiles are made in quadtree order: each level is finished from four tiles of the one below, and
    neighbours follow each other, so the source's tile cache serves any rotation.
    """

    def __init__(self, file: IO[bytes], sizes: list[tuple[int, int]], encoding: Encoding) -> None:
        self._file, self._sizes, self._encoding = file, sizes, encoding
        self._spans: dict[tuple[int, int, int], list[int]] = {}

    def fill(self, render: TileRenderer, progress: Progress) -> None:
        top_level = len(self._sizes) - 1
        corners = list(self._leaves(top_level, 0, 0))
        workers = min(os.cpu_count() or 1, 8)
        with ThreadPoolExecutor(workers) as pool:
            # Executor.map would render every tile ahead of a slow disk, and could not be cancelled.
            jobs = (pool.submit(partial(self._make, render, *corner)) for corner in corners)
            ahead: deque[Future[tuple[list[bytes], Array]]] = deque(islice(jobs, 2 * workers))

            def finished() -> Iterator[tuple[list[bytes], Array]]:
                for done in range(len(corners)):
                    progress(done / len(corners), "Writing the image")
                    ahead.extend(islice(jobs, 1))
                    yield ahead.popleft().result()

            self._build(top_level, 0, 0, finished())

    def tiles_of_level(self, level: int) -> Iterator[bytes]:
        for plane in range(len(self._encoding.channels) or 1):
            for left, top in tile_corners(self._sizes[level]):
                start, end = self._spans[level, left, top][plane : plane + 2]
                self._file.seek(start)
                yield self._file.read(end - start)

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

    def _make(self, render: TileRenderer, left: int, top: int) -> tuple[list[bytes], Array]:
        return self._encode_and_halve(render(left, top), 0, left, top)

    def _encode_and_halve(self, tile: Array, level: int, left: int, top: int) -> tuple[list[bytes], Array]:
        width, height = self._sizes[level][0] - left, self._sizes[level][1] - top
        if min(width, height) < TILE:  # Flat beyond the edge: it is cheap, and averages correctly.
            below, beside = max(0, TILE - height), max(0, TILE - width)
            tile = np.pad(tile[:height, :width], ((0, below), (0, beside), (0, 0)), "edge")
        if self._encoding.channels:
            half = tile[::2, ::2] / 4 + tile[1::2, ::2] / 4 + tile[::2, 1::2] / 4 + tile[1::2, 1::2] / 4
            half = (half if tile.dtype.kind == "f" else np.rint(half)).astype(tile.dtype)
        else:
            half = cv2.resize(tile, (TILE // 2, TILE // 2), interpolation=cv2.INTER_AREA)
        return self._encoding.encode(tile), half

    def _build(self, level: int, left: int, top: int, leaves: Iterator[tuple[list[bytes], Array]]) -> Array:
        if level == 0:
            encoded, half = next(leaves)
        else:
            tile = np.zeros((TILE, TILE, len(self._encoding.channels) or 3), self._encoding.dtype)
            for x, y in self._children(level, left, top):
                quarter = tile[y // 2 - top :, x // 2 - left :][: TILE // 2, : TILE // 2]
                quarter[:] = self._build(level - 1, x, y, leaves)
            encoded, half = self._encode_and_halve(tile, level, left, top)
        self._spans[level, left, top] = list(accumulate(map(len, encoded), initial=self._file.tell()))
        self._file.writelines(encoded)
        return half
