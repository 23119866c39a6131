"""The page for a slide-to-slide result."""

from pathlib import Path

import numpy as np
import shapely
from PIL import Image

from prosregnet.geometry.affine import Array
from prosregnet.geometry.outlines import Region, parts_of, warp_region
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.io.annotations.drawing import read_annotations
from prosregnet.io.palette import label_colours
from prosregnet.io.slides.aligned import read_aligned_region
from prosregnet.io.slides.slide import Slide, open_slide
from prosregnet.report.page import REPORT_FILE, write_page
from prosregnet.report.pictures import picture_uri, svg_path
from prosregnet.results.restain import OUTLINES_FILE, PREVIEWS_FOLDER, Preview, RestainResult

_OVERVIEW_SIDE = 1100
_DETAIL_SIDE = 320


def choose_previews(size: tuple[int, int], transform: SlideTransform, tissue_points: Array) -> list[Preview]:
    """The whole slide, and full-resolution fields at its far sides, where an error is largest, and in its middle."""
    downsample = max(1.0, max(size) / _OVERVIEW_SIDE)
    width, height = (max(1, round(side / downsample)) for side in size)
    previews = [Preview(name="overview", corner_xy=(0, 0), size=(width, height), downsample=downsample)]
    if len(tissue_points):
        downsample = max(1.0, 1 / transform.scale)
        side = min(_DETAIL_SIDE, int(min(size) / downsample / 2))
        middle = np.linalg.norm(tissue_points - tissue_points.mean(axis=0), axis=1).argmin()
        far = [int(np.argmax(tissue_points @ (np.cos(angle), np.sin(angle)))) for angle in np.radians([210, 330, 90])]
        for number, index in enumerate(dict.fromkeys([int(middle), *far]), start=1):
            x, y = np.rint(
                np.clip(tissue_points[index] - side * downsample / 2, 0, np.subtract(size, side * downsample))
            )
            previews.append(Preview(name=str(number), corner_xy=(x, y), size=(side, side), downsample=downsample))
    return previews


def write_previews(result: RestainResult, fixed: Slide, moving: Slide) -> None:
    """Kept in the result, so that the page can be written again without the slides."""
    (result.folder / PREVIEWS_FOLDER).mkdir()
    for preview in result.record.previews:
        region = preview.corner_xy, preview.size, preview.downsample
        pictures = {
            "fixed": fixed.read_region(*region, fixed.background),
            "moving": read_aligned_region(moving, result.transform, *region)
            if result.record.aligned
            else moving.thumbnail(_OVERVIEW_SIDE),
        }
        for slide, picture in pictures.items():
            Image.fromarray(picture).save(result.preview_path(preview, slide), quality=90)


def write_restain_report(result: RestainResult) -> Path:
    record = result.record
    outlines = _outlines_on_fixed(result)
    colours = label_colours(list(outlines))
    tolerance = record.previews[0].downsample / 2
    write_page(
        result.folder / REPORT_FILE,
        "restain.html",
        title="Slide alignment",
        record=record,
        views=[
            {"preview": preview} | {slide: _uri(result.preview_path(preview, slide)) for slide in ("fixed", "moving")}
            for preview in record.previews
        ],
        outlines=[
            {"name": name, "colour": colours[name], "path": _path_of(shapely.simplify(outline, tolerance))}
            for name, outline in outlines.items()
        ],
    )
    return result.folder / REPORT_FILE


def _uri(path: Path) -> str:
    with open_slide(path) as picture:
        return picture_uri(picture.thumbnail(_OVERVIEW_SIDE))


def _outlines_on_fixed(result: RestainResult) -> dict[str, Region]:
    if result.record.outlines_on is None:
        return {}
    outlines = read_annotations(result.folder / OUTLINES_FILE)
    if result.record.outlines_on == "fixed":
        return outlines
    step = max(result.record.moving.size) / 200
    return {name: warp_region(outline, result.transform.moving_to_fixed, step) for name, outline in outlines.items()}


def _path_of(outline: Region) -> str:
    return svg_path(shapely.get_coordinates(ring) for ring in shapely.get_rings(parts_of(outline)))
