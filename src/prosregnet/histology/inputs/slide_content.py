"""What a section's picture shows without anybody's outlines. Regions are in the pixels of the section's file."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import shapely

from prosregnet.geometry.affine import Array, resized_to_original
from prosregnet.geometry.outlines import Region, mask_of, moved_by, region_of
from prosregnet.io.signatures import Signature, whole_signature_of
from prosregnet.io.slides.slide import open_slide
from prosregnet.io.workings import Stored, digest_of
from prosregnet.threads import lasting_pool
from prosregnet.tissue.capsule import trim_to_capsule
from prosregnet.tissue.finding import find_tissue
from prosregnet.tissue.ground import is_cut_out
from prosregnet.tissue.pen import find_pen_outlines
from prosregnet.tissue.shapes import without_holes

LOOK_AHEAD = 12
_THUMBNAIL_SIDE = 1024
_REGIONS = Stored[Region]("slide", shapely.to_wkb, shapely.from_wkb)


class SlideContent:
    """All is empty for a section that has no picture."""

    def __init__(self, thumbnail: Array | None, size: tuple[int, int], stated_um: float | None = None) -> None:
        self.thumbnail, self.size, self.stated_pixel_size_um = thumbnail, size, stated_um
        self._picture = np.zeros((1, 1, 3), np.uint8) if thumbnail is None else thumbnail
        self._to_section = resized_to_original(self._picture.shape[1::-1], size)
        self._digest = digest_of(self._picture)
        self._tissue = self._found("tissue", lambda: region_of(without_holes(find_tissue(self._picture))))

    @cached_property
    def is_cut_out(self) -> bool:
        return is_cut_out(self._picture, mask_of(self._tissue, self._picture.shape[1::-1], np.eye(3)))

    @cached_property
    def tissue(self) -> Region:
        return moved_by(self._to_section, self._tissue)

    @property
    def within_capsule(self) -> Region:
        return self.tissue if self._gland == self._tissue else moved_by(self._to_section, self._gland)

    @cached_property
    def ringed_in_pen(self) -> Region:
        if self._tissue.is_empty:
            return self._tissue
        ringed = self._found("pen", lambda: find_pen_outlines(self._picture, self._tissue, self._gland))
        return moved_by(self._to_section, ringed)

    @cached_property
    def _gland(self) -> Region:
        if self._tissue.is_empty:
            return self._tissue
        return self._found("gland", lambda: trim_to_capsule(self._picture, self._tissue))

    def _found(self, name: str, find: Callable[[], Region]) -> Region:
        return _REGIONS.once((name, self._digest), find)


def content_of(path: Path) -> SlideContent:
    """A file that has not changed is read once, so that changing one section of a case reads only that one again."""
    try:
        return _reading(path, whole_signature_of(path)).result() if path.is_file() else _read(path)
    except BaseException:
        _reading.cache_clear()  # The cause may pass, as when a network drive comes back.
        raise


def look_ahead(paths: Iterable[Path | None]) -> None:
    """Begin to read slides that will soon be asked for."""
    for path in filter(None, paths):
        with suppress(OSError):
            if path.is_file():
                _reading(path, whole_signature_of(path))


@lru_cache(maxsize=3 * LOOK_AHEAD)
def _reading(path: Path, signature: Signature) -> Future[SlideContent]:
    return lasting_pool("slides").submit(_read, path)


def _read(path: Path) -> SlideContent:
    with open_slide(path) as slide:
        return SlideContent(slide.thumbnail(_THUMBNAIL_SIDE), slide.size, slide.stated_pixel_size_um)
