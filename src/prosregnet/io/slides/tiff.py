"""Plain, pyramidal and OME TIFF, read one tile or strip at a time.

Through tifffile's own `aszarr`, which keeps no decoded tiles, neighbouring patches take ten times as long.
"""

import struct
from collections import OrderedDict
from itertools import product
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, RESUNIT

from prosregnet.io.slides.source import (
    MAX_DECODED_PIXELS,
    MAX_SLIDE_PIXELS,
    Box,
    Level,
    Samples,
    SlideSource,
    full_scale_of,
    refuse_if_larger,
)

_CACHE_BYTES = 96 * 2**20
_UM_PER_RESOLUTION_UNIT = {RESUNIT.INCH: 25_400.0, RESUNIT.CENTIMETER: 10_000.0}
_UM_PER_NAMED_UNIT = {"nm": 1e-3, "µm": 1.0, "um": 1.0, "micron": 1.0, "mm": 1e3, "cm": 1e4}


class TiffSource(SlideSource):
    """The largest image in the file: its first focal plane, and up to three channels."""

    corner_on_glass = (0, 0)
    has_orientation_tag = False

    def __init__(self, path: Path, tiff: tifffile.TiffFile) -> None:
        self.tiff = tiff
        self._lock = Lock()
        self._cache: OrderedDict[tuple[int, int], Samples] = OrderedDict()
        self._cached_bytes = 0
        pyramid = _pyramid_of(tiff)
        sizes = [_size_of(series) for series in pyramid]
        refuse_if_larger(path, sizes[0], MAX_SLIDE_PIXELS, "a slide")
        self.levels = [Level.of(size, sizes[0]) for size in sizes]
        self._channel_pages = [_channel_pages_of(series) for series in pyramid]
        self._layout = self._channel_pages[0][0].keyframe
        self.channel_count: int = len(self._channel_pages[0]) * self._layout.samplesperpixel
        for pages in self._channel_pages:
            _check_complete(pages, tiff.filehandle.size)
            if not pages[0].keyframe.is_memmappable:
                piece = _segment_size(pages[0].keyframe)
                refuse_if_larger(path, piece, MAX_DECODED_PIXELS, "one compressed strip")
        self.stated_pixel_size_um = _pixel_size_um(tiff, self._layout)
        self.full_scale = 255.0
        if self._layout.dtype != np.uint8 and self._layout.photometric != PHOTOMETRIC.PALETTE:
            self.full_scale = full_scale_of(self._probe())

    def read(self, level: int, box: Box) -> Samples:
        channels = [self._read_page(page, box) for page in self._channel_pages[level][:3]]
        if len(channels) == 2:
            channels.append(np.zeros_like(channels[0]))
        if len(channels) == 3:
            return np.concatenate(channels, axis=2)
        return _interpret(channels[0], self._layout)

    def read_channel(self, level: int, box: Box, index: int) -> Samples:
        """(height, width) of any one channel, as stored."""
        page, sample = divmod(index, self._layout.samplesperpixel)
        return self._read_page(self._channel_pages[level][page], box)[..., sample]

    def read_palette_indices(self, level: int, box: Box) -> Samples | None:
        return self.read_channel(level, box, 0)[..., None] if self._layout.photometric == PHOTOMETRIC.PALETTE else None

    def close(self) -> None:
        self.tiff.close()
        self._cache.clear()

    def _probe(self) -> Samples:
        """Rows from all over the coarsest level, enough to tell the range of values."""
        coarsest = len(self.levels) - 1
        level = self.levels[coarsest]
        tops = np.unique(np.linspace(0, max(level.height - 8, 0), 16).astype(int))
        boxes = [Box(0, int(top), level.width, min(int(top) + 8, level.height)) for top in tops]
        return np.concatenate([self.read(coarsest, box)[..., :3] for box in boxes])

    def _read_page(self, page: Any, box: Box) -> Samples:
        layout = page.keyframe
        if layout.is_memmappable:
            return self._read_uncompressed(page, box)
        width, height = _segment_size(layout)
        columns, rows = -(-layout.imagewidth // width), -(-layout.imagelength // height)
        planes, _, _, _, interleaved = layout.shaped
        region = np.empty((box.bottom - box.top, box.right - box.left, planes, interleaved), layout.dtype)
        for plane, row, column in product(
            range(planes),
            range(box.top // height, -(-box.bottom // height)),
            range(box.left // width, -(-box.right // width)),
        ):
            x, y = column * width, row * height
            left, right = max(x, box.left), min(x + width, box.right)
            top, bottom = max(y, box.top), min(y + height, box.bottom)
            segment = self._segment(page, (plane * rows + row) * columns + column)
            region[top - box.top : bottom - box.top, left - box.left : right - box.left, plane] = segment[
                top - y : bottom - y, left - x : right - x
            ]
        return region.reshape(*region.shape[:2], -1)

    def _read_uncompressed(self, page: Any, box: Box) -> Samples:
        """Such files are often one strip, of any size."""
        layout = page.keyframe
        stored = np.memmap(
            self.tiff.filehandle.path,
            np.dtype(self.tiff.byteorder + layout.dtype.char),
            mode="r",
            offset=page.dataoffsets[0],
            shape=layout.shaped,
        )
        region = np.moveaxis(stored[:, 0, box.top : box.bottom, box.left : box.right], 0, 2)
        return np.array(region, dtype=layout.dtype).reshape(*region.shape[:2], -1)

    def _segment(self, page: Any, index: int) -> Samples:
        key, layout = (page.offset, index), page.keyframe
        with self._lock:
            if key in self._cache:
                self._cache.move_to_end(key)
                return self._cache[key]
            self.tiff.filehandle.seek(page.dataoffsets[index])
            encoded = self.tiff.filehandle.read(page.databytecounts[index])
        decoded, _, shape = layout.decode(
            encoded or None, index, jpegtables=page.jpegtables, jpegheader=layout.jpegheader
        )
        if decoded is None:  # Scanners leave out the tiles that hold only glass.
            is_colour = layout.samplesperpixel >= 3 and layout.dtype == np.uint8
            decoded = np.full(shape, 255 if is_colour else 0, layout.dtype)
        segment: Samples = decoded[0]
        with self._lock:
            if key not in self._cache:
                self._cache[key] = segment
                self._cached_bytes += segment.nbytes
            while self._cached_bytes > _CACHE_BYTES and len(self._cache) > 4:
                self._cached_bytes -= self._cache.popitem(last=False)[1].nbytes
        return segment


def check_directory_chain(tiff: tifffile.TiffFile) -> None:
    """tifffile stops quietly at a page that lies past the end of a cut file."""
    if not len(tiff.pages):
        raise OSError("it holds no image")
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    (offset,) = struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))
    if offset >= tiff.filehandle.size:
        raise OSError("the file ends early")


def _check_complete(pages: list[Any], file_bytes: int) -> None:
    for page in pages:
        if len(page.dataoffsets) < np.prod(page.keyframe.chunked):
            raise OSError("tiles are missing")
        if np.add(page.dataoffsets, page.databytecounts).max() > file_bytes:
            raise OSError("the file ends early")


def _size_of(series: Any) -> tuple[int, int]:
    return series.keyframe.imagewidth, series.keyframe.imagelength


def _segment_size(layout: Any) -> tuple[int, int]:
    if layout.is_tiled:
        return layout.tilewidth, layout.tilelength
    return layout.imagewidth, layout.rowsperstrip


def _pyramid_of(tiff: tifffile.TiffFile) -> list[Any]:
    """Label, macro and thumbnail images are other series, and so are not levels."""
    largest = max(tiff.series, key=lambda series: np.prod(_size_of(series), dtype=float))
    width, height = _size_of(largest)

    def shows_the_same_field(series: Any) -> bool:
        level_width, level_height = _size_of(series)
        name = f"{series.name} {series.keyframe.description[:200]}".lower()
        is_extra = series is not largest and ("label" in name or "macro" in name)
        return not is_extra and abs(level_width * height - level_height * width) <= width + height

    return [series for series in largest.levels if shows_the_same_field(series)]


def _channel_pages_of(series: Any) -> list[Any]:
    """Fluorescence, and some RGB, is stored as one page per channel."""
    stack = {axis: n for axis, n in zip(series.axes, series.shape, strict=True) if axis not in "YXS"}
    indices = [0]
    if "C" in stack and series.keyframe.samplesperpixel == 1:
        stride = int(np.prod(list(stack.values())[list(stack).index("C") + 1 :]))
        indices = [channel * stride for channel in range(stack["C"])]
    pages = [series[index] for index in indices]
    if any(page is None for page in pages):
        raise OSError("a channel is missing")
    return pages


def _interpret(stored: Samples, layout: Any) -> Samples:
    """From what the photometric tag says is stored, to grey or RGB with or without alpha."""
    if layout.photometric == PHOTOMETRIC.PALETTE:
        colours = layout.colormap.T
        palette: Samples = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
        return palette[stored[..., 0].astype(np.intp)]
    if layout.photometric == PHOTOMETRIC.MINISWHITE:
        return ~stored
    has_alpha = any(extra != EXTRASAMPLE.UNSPECIFIED for extra in layout.extrasamples)
    if has_alpha and stored.shape[2] in (2, 4):
        return stored
    if stored.shape[2] == 2:
        return np.concatenate([stored, np.zeros_like(stored[..., :1])], axis=2)
    return stored[..., :3]


def needs_picture_reader(layout: Any) -> bool:
    """Office scanners' and editors' TIFFs: turned by a tag, or in a colour space for print."""
    is_jpeg = layout.compression == tifffile.COMPRESSION.JPEG
    is_interleaved = layout.planarconfig == PLANARCONFIG.CONTIG
    return (
        layout.tags.valueof("Orientation", 1) != 1
        or layout.photometric in (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.CIELAB)
        or (layout.photometric == PHOTOMETRIC.YCBCR and is_interleaved and not is_jpeg)
    ) and not layout.is_tiled


def _pixel_size_um(tiff: tifffile.TiffFile, layout: Any) -> float | None:
    if tiff.ome_metadata:
        images = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]
        for image in images if isinstance(images, list) else [images]:
            pixels = image["Pixels"]
            if pixels["SizeX"] == layout.imagewidth and "PhysicalSizeX" in pixels:
                unit = _UM_PER_NAMED_UNIT.get(pixels.get("PhysicalSizeXUnit", "µm"), 0.0)
                return float(pixels["PhysicalSizeX"]) * unit
    unit = _UM_PER_RESOLUTION_UNIT.get(layout.resolutionunit, 0.0)
    if tiff.imagej_metadata:
        unit = _UM_PER_NAMED_UNIT.get(tiff.imagej_metadata.get("unit", ""), unit)
    pixels_per_unit, per = layout.tags.valueof("XResolution", (0, 1))
    return unit * per / pixels_per_unit if pixels_per_unit else None
