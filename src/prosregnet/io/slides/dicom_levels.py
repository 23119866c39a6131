"""The scale of a DICOM slide's levels. Philips pads each to whole tiles, so their sizes do not give it."""

import math
from pathlib import Path

from pydicom import Dataset, dcmread
from pydicom.misc import is_dicom

from prosregnet.io.slides.source import Level

Size = tuple[int, int]
_ROUNDING = 0.005


def stated_levels(path: Path, sizes: list[Size]) -> list[Level]:
    """A level for each stored size, from the files of the same series beside `path`."""
    series = dcmread(path, stop_before_pixels=True).get("SeriesInstanceUID")
    headers = {}
    for file in path.parent.iterdir():
        if file.is_file() and is_dicom(file):
            header = dcmread(file, stop_before_pixels=True)
            if header.get("SeriesInstanceUID") == series and not {"LABEL", "OVERVIEW"} & {*header.get("ImageType", ())}:
                headers[header.get("TotalPixelMatrixColumns"), header.get("TotalPixelMatrixRows")] = header
    return [_level(size, sizes[0], headers.get(size), headers.get(sizes[0])) for size in sizes]


def _level(size: Size, full_size: Size, header: Dataset | None, finest: Dataset | None) -> Level:
    by_size = Level.of(size, full_size)
    if not (header and (own_mm := _spacing_mm(header)) and finest and (finest_mm := _spacing_mm(finest))):
        return by_size
    stated = own_mm / finest_mm
    factor = round(stated) if math.isclose(stated, round(stated), rel_tol=_ROUNDING) else stated
    spare = [side - full / factor for side, full in zip(size, full_size, strict=True)]
    is_rounded = factor != round(factor) and math.isclose(factor, by_size.downsample_xy[0], rel_tol=_ROUNDING)
    # Some converters copy one spacing to every level. A true one covers the slide, with under a tile to spare.
    tile = max(header.Columns, header.Rows)
    if is_rounded or min(spare) < -1 - tile / factor or factor <= 1 or max(spare) > tile:
        return by_size
    width, height = (min(side, math.ceil(full / factor)) for side, full in zip(size, full_size, strict=True))
    return Level(width, height, (factor, factor))


def _spacing_mm(header: Dataset) -> float | None:
    for key in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"):
        for groups in (header.get(key) or [])[:1]:
            for measures in groups.get("PixelMeasuresSequence") or []:
                if measures.get("PixelSpacing"):
                    return float(measures.PixelSpacing[1])
    return None
