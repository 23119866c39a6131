"""A section's original slide, read on the MRI's plane at any magnification."""

from collections.abc import Sequence
from pathlib import Path

from prosregnet.api.slide_search import find_slide
from prosregnet.errors import InputError
from prosregnet.findings.cuts import cuts_of
from prosregnet.geometry.affine import Array
from prosregnet.histology.mapping.warping import warp_slide
from prosregnet.io.slides.slide import open_slide
from prosregnet.results.histology import HistologyResult


class SlideReader:
    def __init__(self, result: HistologyResult, section_id: str, slide_folders: Sequence[Path] = ()) -> None:
        self._section = result.section(section_id)
        self._cut = cuts_of(result, [self._section])[0]
        if (path := find_slide(result.record.inputs[f"{self._section.id}.image"], slide_folders)) is None:
            raise InputError("The original slide has moved or changed, so zooming in shows no more detail.")
        self._slide = open_slide(path)

    def read(self, corner_mm: Array, pixel_mm: float, size: tuple[int, int]) -> Array:
        """RGB on black, as in `histology.nrrd`. `corner_mm` is the centre of the top left pixel, on the cut's plane."""
        tissue = self._section.outlines["sampled"]
        corner_mm = self._section.plane.from_lps(self._cut.plane.to_lps(corner_mm))
        return warp_slide(self._slide, self._section.transform, tissue, corner_mm, pixel_mm, (size[0], size[1]))
