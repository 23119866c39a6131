"""A section's original slide, read on the MRI's plane at any magnification."""

import glob
from collections.abc import Sequence
from functools import cache
from itertools import chain
from pathlib import Path, PureWindowsPath

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.histology.mapping.warping import warp_slide
from prosregnet.io.slides.slide import open_slide
from prosregnet.results.folder import InputFile, checksum
from prosregnet.results.histology import HistologyResult


class SlideReader:
    def __init__(self, result: HistologyResult, section_id: str, slide_folders: Sequence[Path] = ()) -> None:
        self._section = result.section(section_id)
        self._slide = open_slide(_find_slide(result.record.inputs[f"{self._section.id}.image"], slide_folders))

    def read(self, corner_mm: Array, pixel_mm: float, size: tuple[int, int]) -> Array:
        """RGB on black, as in `histology.nrrd`. `corner_mm` is the centre of the top left pixel."""
        tissue = self._section.outlines["sampled"]
        return warp_slide(self._slide, self._section.transform, tissue, corner_mm, pixel_mm, (size[0], size[1]))


def _find_slide(registered: InputFile, folders: Sequence[Path]) -> Path:
    """The very file that was registered: many patients have an `s01.svs`, and another's would look plausible."""
    # The result may come from another system; a Windows path splits at both kinds of separator.
    name = glob.escape(PureWindowsPath(registered.path).name)
    for path in chain([Path(registered.path)], *(folder.rglob(name) for folder in folders)):
        if path.exists() and _checksum(path, path.stat().st_mtime_ns) == registered.sha256:
            return path
    raise InputError("The original slide has moved or changed, so zooming in shows no more detail.")


@cache
def _checksum(path: Path, modified_ns: int) -> str:
    """A scanner's slide takes seconds to hash, so once must do until it is modified."""
    return checksum(path)
