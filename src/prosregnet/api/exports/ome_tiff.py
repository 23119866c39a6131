"""Each section as it lies on the MRI, at its slide's full resolution."""

import json
from collections.abc import Mapping
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import shapely
import tifffile

from prosregnet.api.slide_search import find_slide
from prosregnet.errors import InputError, Problems
from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.io.files import staged_file
from prosregnet.io.slides.pyramid_writer import write_warped_slide
from prosregnet.io.slides.slide import open_slide
from prosregnet.progress import Progress, portion
from prosregnet.results.histology import HistologyResult, SectionResult
from prosregnet.results.stamp import stamp_of

_MARGIN_MM = 1.0


def export_ome_tiff(
    result: HistologyResult, files: Mapping[SectionResult, Path], source: Path | None, progress: Progress
) -> None:
    problems, slides = Problems(), {}
    for section in files:
        progress(0, f"Checking the slide of {section.id}")
        with problems.about(f"section {section.id}"):
            slides[section] = _slide_of(result, section, source)
            if files[section].resolve() == slides[section].resolve():
                raise InputError(f"{files[section]} is the slide itself. Choose another name.")
    problems.raise_any()
    for number, (section, path) in enumerate(files.items()):
        _write(
            result, section, slides[section], path, portion(progress, number / len(files), (number + 1) / len(files))
        )


def _slide_of(result: HistologyResult, section: SectionResult, source: Path | None) -> Path:
    registered = result.record.inputs.get(f"{section.id}.image")
    if registered is None:
        raise InputError("It was registered from a mask alone, and has no image. Choose another with --section.")
    if found := find_slide(registered, [source] if source else []):
        return found
    where = f", and is not in {source}" if source else ""
    raise InputError(f"Its slide {registered.path} has moved or changed{where}. Give its folder with --source.")


def _write(result: HistologyResult, section: SectionResult, slide_path: Path, path: Path, progress: Progress) -> None:
    transform = section.transform
    pixel_mm = transform.section_pixel_mm
    low_mm, high_mm = shapely.bounds(section.outlines["sampled"]).reshape(2, 2) + np.array([[-1], [1]]) * _MARGIN_MM
    width, height = np.ceil((high_mm - low_mm) / pixel_mm).astype(int).tolist()
    pixel_to_plane = affine_from(np.eye(2) * pixel_mm, low_mm)

    def pixel_to_slide(pixels: Array) -> Array:
        return transform.plane_to_section(apply_affine(pixel_to_plane, pixels))

    place = {
        "section": section.id,
        "pixel_to_lps": (section.plane.plane_to_lps[:3, [0, 1, 3]] @ pixel_to_plane).tolist(),
    } | stamp_of(result, section).model_dump()
    with staged_file(path) as staging, open_slide(slide_path) as slide:
        write_warped_slide(
            staging, slide, (width, height), pixel_to_slide, pixel_size_um=1000 * pixel_mm, progress=progress
        )
        # OME has no field for a plane's place in a patient.
        description = f"<Description>{escape(json.dumps(place))}</Description>"
        tifffile.tiffcomment(staging, str(tifffile.tiffcomment(staging)).replace("<Pixels", f"{description}<Pixels", 1))
