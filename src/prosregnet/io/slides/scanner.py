"""Scanners' own formats (SVS, NDPI, DICOM, MIRAX, CZI and others), through OpenSlide."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import openslide

from prosregnet.errors import InputError
from prosregnet.io.slides.source import Box, Level, Samples, SlideSource


def is_scanner_format(path: Path) -> bool:
    return openslide.OpenSlide.detect_format(path) not in (None, "generic-tiff")


def _explained(path: Path, error: Exception) -> Exception:
    """A sound file in a dialect that OpenSlide lacks is not damaged, and copying it again would not help."""
    if not re.search("(?i)(un|not )supported|Bits(Allocated|Stored)|subblock (dimension|channel)", cause := str(error)):
        return OSError(error)
    if uid := re.search(r"1\.2\.840\.10008[.\d]+", cause):
        from pydicom.uid import UID

        cause = UID(uid[0]).name.replace("JPEG Extended", "12-bit JPEG Extended")
    return InputError(f"{path}: this kind of slide is not read ({cause}). Convert it to OME-TIFF.")


class ScannerSource(SlideSource):
    """Only the scanned part of the glass, where a file (MIRAX, Leica) marks one. QuPath counts from there too."""

    full_scale = 255.0
    has_orientation_tag = False

    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._slide = openslide.OpenSlide(path)
        except openslide.OpenSlideError as error:
            raise _explained(self._path, error) from error
        glass = self._slide.dimensions
        left, top, width, height = (
            int(self._slide.properties.get(f"openslide.bounds-{key}", whole))
            for key, whole in zip(("x", "y", "width", "height"), (0, 0, *glass), strict=True)
        )
        self.corner_on_glass = left, top
        self.levels = [
            replace(
                Level.of((across, down), glass),
                width=max(1, round(across * width / glass[0])),
                height=max(1, round(down * height / glass[1])),
            )
            for across, down in self._slide.level_dimensions
        ]
        if self._slide.properties.get(openslide.PROPERTY_NAME_VENDOR) == "dicom":
            from prosregnet.io.slides.dicom_levels import stated_levels

            self.levels = stated_levels(path, list(self._slide.level_dimensions))
        stated = self._slide.properties.get(openslide.PROPERTY_NAME_MPP_X)
        self.stated_pixel_size_um = float(stated) if stated else None

    def read(self, level: int, box: Box) -> Samples:
        # OpenSlide wants the corner at level 0, and divides it by its own mean downsample.
        downsample = self._slide.level_downsamples[level]
        on_level = np.divide(self.corner_on_glass, self.levels[level].downsample_xy) + box[:2]
        corner = (round(on_level[0] * downsample), round(on_level[1] * downsample))
        try:
            region = self._slide.read_region(corner, level, (box.right - box.left, box.bottom - box.top))
        except openslide.OpenSlideError as error:
            raise _explained(self._path, error) from error
        return np.asarray(region)

    def close(self) -> None:
        self._slide.close()
