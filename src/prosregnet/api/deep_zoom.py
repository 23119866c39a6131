"""A section's original slide, or a further stain of it, read on the MRI's plane at any magnification."""

from collections.abc import Sequence
from pathlib import Path

from prosregnet.api.parts.slide_search import find_slide
from prosregnet.errors import InputError
from prosregnet.findings.cuts import cuts_of
from prosregnet.findings.review_views import stains_of
from prosregnet.geometry.affine import Array
from prosregnet.histology.mapping.warping import warp_slide
from prosregnet.io.slides.slide import Slide, open_slide
from prosregnet.results.histology import HistologyResult


class SlideReader:
    def __init__(
        self, result: HistologyResult, section_id: str, slide_folders: Sequence[Path] = (), stain: str = ""
    ) -> None:
        """`stain` is a name from `stains_of`, or empty for the section's own slide."""
        self._section = result.section(section_id)
        self._cut = cuts_of(result, [self._section])[0]
        other = stains_of(self._section)[stain] if stain else None
        self._to_stain = other.transform if other else None
        image = other.image if other else result.record.inputs[f"{self._section.id}.image"]
        path = find_slide(image, [Path(image.path), *slide_folders])
        if path is None:
            cost = f"{stain} cannot be shown" if stain else "zooming in shows no more detail"
            raise InputError(f"The original slide has moved or changed, so {cost}.")
        self._slide = _shown_of(path) if other else open_slide(path)

    def read(self, corner_mm: Array, pixel_mm: float, size: tuple[int, int]) -> Array:
        """RGB on black, as in `histology.nrrd`. `corner_mm` is the centre of the top left pixel, on the cut's plane."""
        tissue = self._section.outlines["sampled"]
        corner_mm = self._section.plane.from_lps(self._cut.plane.to_lps(corner_mm))
        return warp_slide(
            self._slide, self._section.transform, tissue, corner_mm, pixel_mm, (size[0], size[1]), self._to_stain
        )


def _shown_of(path: Path) -> Slide:
    from prosregnet.restain.scans import Scan  # It loads all of the alignment, which only a stain's reader needs.

    return Scan(path).shown
