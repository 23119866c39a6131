"""The page for a slide-to-slide result."""

from pathlib import Path, PureWindowsPath

import numpy as np
import shapely
from PIL import Image

from prosregnet.geometry.affine import Array
from prosregnet.geometry.outlines import Region, parts_of
from prosregnet.io.annotations.objects import first_outlines
from prosregnet.io.palette import label_colours
from prosregnet.io.slides.aligned import read_aligned_region
from prosregnet.io.slides.slide import Slide, open_slide
from prosregnet.io.stain_names import stain_in
from prosregnet.report.page import REPORT_FILE, write_page
from prosregnet.report.pictures import picture_uri, svg_path
from prosregnet.results.restain import OUTLINES_FILE, PREVIEWS_FOLDER, PanelResult, Preview, RestainResult

_OVERVIEW_SIDE = 1600
_DETAIL_SIDE = 480


def choose_previews(size: tuple[int, int], scale: float, tissue_points: Array) -> list[Preview]:
    """The whole slide, and full-resolution fields at its far sides, where an error is largest, and in its middle."""
    downsample = max(1.0, max(size) / _OVERVIEW_SIDE)
    width, height = (max(1, round(side / downsample)) for side in size)
    previews = [Preview(name="overview", corner_xy=(0, 0), size=(width, height), downsample=downsample)]
    if len(tissue_points):
        downsample = max(1.0, 1 / scale)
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


def write_restain_report(result: RestainResult | PanelResult) -> Path:
    if isinstance(result, PanelResult):
        return _write_panel_report(result)
    record = result.record
    write_page(
        result.folder / REPORT_FILE,
        "restain.html",
        title="Slide alignment",
        record=record,
        views=[
            {"preview": preview} | {slide: _uri(result.preview_path(preview, slide)) for slide in ("fixed", "moving")}
            for preview in record.previews
        ],
        outlines=_drawn_outlines(result),
    )
    return result.folder / REPORT_FILE


def _write_panel_report(panel: PanelResult) -> Path:
    results = list(panel.slides.values())
    previews, fixed_name = results[0].record.previews, PureWindowsPath(panel.record.inputs["fixed"].path).name
    slides = [
        {
            "title": f"Slide {number}" + (f" · {stain}" if (stain := stain_in(name, fixed_name)) else ""),
            "record": result.record,
            "summary": result.summary,
            "pictures": [
                _uri(result.preview_path(each, "moving")) for each in previews[: None if result.record.aligned else 1]
            ],
            "outlines": _drawn_outlines(result),
        }
        for number, (name, result) in enumerate(panel.slides.items(), start=1)
    ]
    write_page(
        panel.folder / REPORT_FILE,
        "restain_panel.html",
        title="Stain panel",
        record=panel.record,
        fixed=results[0].record.fixed,
        views=[{"preview": each, "fixed": _uri(results[0].preview_path(each, "fixed"))} for each in previews],
        slides=slides,
    )
    return panel.folder / REPORT_FILE


def _drawn_outlines(result: RestainResult) -> list[dict[str, str]]:
    outlines = _outlines_on_fixed(result)
    colours = label_colours(list(outlines))
    tolerance = result.record.previews[0].downsample / 2
    return [
        {"name": name, "colour": colours[name], "path": _path_of(shapely.simplify(outline, tolerance))}
        for name, outline in outlines.items()
    ]


def _uri(path: Path) -> str:
    with open_slide(path) as picture:
        return picture_uri(picture.thumbnail(_OVERVIEW_SIDE))


def _outlines_on_fixed(result: RestainResult) -> dict[str, Region]:
    if result.record.outlines_on is None:
        return {}
    outlines = first_outlines(result.folder / OUTLINES_FILE).outlines
    if result.record.outlines_on == "fixed":
        return outlines
    return {name: result.transform.carry(outline, "moving") for name, outline in outlines.items()}


def _path_of(outline: Region) -> str:
    return svg_path(shapely.get_coordinates(ring) for ring in shapely.get_rings(parts_of(outline)))
