"""Each section as it lies on the MRI, at its slide's full resolution."""

import json
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import shapely
import tifffile

from prosregnet.api.parts.slide_search import find_slide
from prosregnet.errors import InputError, Problems
from prosregnet.findings.cuts import Cut
from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.geometry.outlines import Region, moved_by
from prosregnet.geometry.slide_transform import PointMapping, grid_through
from prosregnet.histology.mapping.warping import painted
from prosregnet.io.files import staged_file
from prosregnet.io.slides.pyramid_writer import TILE, write_pyramid, write_warped_slide
from prosregnet.io.slides.slide import Slide, open_slide
from prosregnet.progress import Progress, portion
from prosregnet.results.histology import HistologyResult, SectionResult
from prosregnet.results.showing.stamp import stamp_of

_MARGIN_MM, _FRINGE_MM = 1.0, 0.1


def export_ome_tiff(
    result: HistologyResult, files: Mapping[Path, Sequence[SectionResult]], source: Path | None, progress: Progress
) -> None:
    """The fragments that share a file are assembled in it."""
    problems, slides = Problems(), {}
    for path, section in ((path, section) for path, sections in files.items() for section in sections):
        progress(0, f"Checking the slide of {section.id}")
        with problems.about(f"section {section.id}"):
            slides[section] = _slide_of(result, section, source)
            if path.resolve() == slides[section].resolve():
                raise InputError(f"{path} is the slide itself. Choose another name.")
    problems.raise_any()
    for number, (path, sections) in enumerate(files.items()):
        own = {section: slides[section] for section in sections}
        _write(result, own, path, portion(progress, number / len(files), (number + 1) / len(files)))


def _slide_of(result: HistologyResult, section: SectionResult, source: Path | None) -> Path:
    registered = result.record.inputs.get(f"{section.id}.image")
    if registered is None:
        raise InputError("It was registered from a mask alone, and has no image. Choose another with --section.")
    if found := find_slide(registered, [source or Path(registered.path)]):
        return found
    where = f", and is not in {source}" if source else ""
    raise InputError(f"Its slide {registered.path} has moved or changed{where}. Give its folder with --source.")


def _write(result: HistologyResult, slide_paths: Mapping[SectionResult, Path], path: Path, progress: Progress) -> None:
    sections = list(slide_paths)
    first, cut = sections[0], Cut(sections[0].level, sections)
    pixel_mm = min(each.transform.section_pixel_mm for each in sections)
    low_mm, high_mm = shapely.bounds(cut.outline("sampled")).reshape(2, 2) + np.array([[-1], [1]]) * _MARGIN_MM
    width, height = np.ceil((high_mm - low_mm) / pixel_mm).astype(int).tolist()
    pixel_to_plane = affine_from(np.eye(2) * pixel_mm, low_mm)
    place = {
        "section": (first.record.section if sections[1:] else None) or first.id,
        "fragments": [each.id for each in sections if each.record.section],
        "pixel_to_lps": (cut.plane.plane_to_lps[:3, [0, 1, 3]] @ pixel_to_plane).tolist(),
    } | stamp_of(result, *sections).model_dump()

    def to_slide(section: SectionResult) -> PointMapping:
        return lambda pixels: section.transform.mri_to_section(cut.plane.to_lps(apply_affine(pixel_to_plane, pixels)))

    with staged_file(path) as staging, ExitStack() as opened:
        slides = [opened.enter_context(open_slide(each)) for each in slide_paths.values()]
        if first.record.section:
            tissues = [cut.outline_of(each, "sampled").buffer(_FRINGE_MM) for each in sections]
            in_pixels = [moved_by(np.linalg.inv(pixel_to_plane), each) for each in tissues]
            render = partial(_assembled_tile, list(zip(slides, map(to_slide, sections), in_pixels, strict=True)))
            write_pyramid(staging, (width, height), render, 1000 * pixel_mm, progress=progress)
        else:
            write_warped_slide(
                staging, slides[0], (width, height), to_slide(first), pixel_size_um=1000 * pixel_mm, progress=progress
            )
        # OME has no field for a plane's place in a patient.
        description = f"<Description>{escape(json.dumps(place))}</Description>"
        tifffile.tiffcomment(staging, str(tifffile.tiffcomment(staging)).replace("<Pixels", f"{description}<Pixels", 1))


def _assembled_tile(pieces: Sequence[tuple[Slide, PointMapping, Region]], left: int, top: int) -> Array:
    """Each fragment gives only its own tissue, since its slide may hold others. Where two overlap, the darker shows."""
    tile = np.full((TILE, TILE, 3), 255, np.uint8)
    for slide, to_slide, tissue_px in pieces:
        near = shapely.clip_by_rect(tissue_px, left - 2, top - 2, left + TILE + 2, top + TILE + 2)
        if near.area:
            pixels = slide.sample(grid_through(to_slide, (left, top), (TILE, TILE)))
            shown = (painted(near, np.array([left, top]), 1, (TILE, TILE)) > 0) & (pixels.sum(-1) < tile.sum(-1))
            tile[shown] = pixels[shown]
    return tile
