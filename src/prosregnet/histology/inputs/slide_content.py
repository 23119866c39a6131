"""What a section's picture shows without anybody's outlines. Regions are in the pixels of the section's file."""

from functools import cached_property

import numpy as np

from prosregnet.geometry.affine import Array, resized_to_original
from prosregnet.geometry.outlines import Region, moved_by, region_of
from prosregnet.tissue.capsule import trim_to_capsule
from prosregnet.tissue.finding import find_tissue
from prosregnet.tissue.ground import is_cut_out
from prosregnet.tissue.pen import find_pen_outlines
from prosregnet.tissue.shapes import without_holes


class SlideContent:
    """All is empty for a section that has no picture."""

    def __init__(self, thumbnail: Array | None, size: tuple[int, int]) -> None:
        self._picture = np.zeros((1, 1, 3), np.uint8) if thumbnail is None else thumbnail
        self._to_section = resized_to_original(self._picture.shape[1::-1], size)
        self._mask = without_holes(find_tissue(self._picture))
        self._tissue = region_of(self._mask)

    @property
    def is_cut_out(self) -> bool:
        return is_cut_out(self._picture, self._mask)

    @cached_property
    def tissue(self) -> Region:
        return moved_by(self._to_section, self._tissue)

    @property
    def within_capsule(self) -> Region:
        return moved_by(self._to_section, self._gland)

    @property
    def ringed_in_pen(self) -> Region:
        if self._tissue.is_empty:
            return self._tissue
        return moved_by(self._to_section, find_pen_outlines(self._picture, self._tissue, self._gland))

    @cached_property
    def _gland(self) -> Region:
        return self._tissue if self._tissue.is_empty else trim_to_capsule(self._picture, self._tissue)
