"""Scanners' own formats (SVS, NDPI, DICOM, MIRAX and others), through OpenSlide."""

from pathlib import Path

import numpy as np
import openslide

from prosregnet.io.slide_sources.source import Box, Level, Samples


def is_scanner_format(path: Path) -> bool:
    return openslide.OpenSlide.detect_format(path) not in (None, "generic-tiff")


class ScannerSource:
    full_scale = 255.0

    def __init__(self, path: Path) -> None:
        try:
            self._slide = openslide.OpenSlide(path)
        except openslide.OpenSlideError as error:
            raise OSError(error) from error
        self.levels = [Level.of(size, self._slide.dimensions) for size in self._slide.level_dimensions]
        stated = self._slide.properties.get(openslide.PROPERTY_NAME_MPP_X)
        self.stated_pixel_size_um = float(stated) if stated else None

    def read(self, level: int, box: Box) -> Samples:
        # OpenSlide wants the corner at level 0, and divides it by its own mean downsample.
        downsample = self._slide.level_downsamples[level]
        corner = (round(box.left * downsample), round(box.top * downsample))
        try:
            region = self._slide.read_region(corner, level, (box.right - box.left, box.bottom - box.top))
        except openslide.OpenSlideError as error:
            raise OSError(error) from error
        return np.asarray(region)

    def close(self) -> None:
        self._slide.close()
