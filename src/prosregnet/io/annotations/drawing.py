"""A pathologist's outlines, by class, in level-0 pixels with pixel centres at integers."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from defusedxml import DefusedXmlException, ElementTree
from shapely import affinity
from shapely.geometry import mapping

from prosregnet.errors import InputError
from prosregnet.geometry.outlines import union_of
from prosregnet.io.annotations.packed import PLAIN_ENDINGS, opened
from prosregnet.io.annotations.qupath import parse_qupath
from prosregnet.io.annotations.shapes import (
    UNCLASSIFIED,
    ClassShapes,
    Mark,
    Outline,
    refuse_too_many,
)
from prosregnet.io.annotations.xml_outlines import parse_asap, parse_imagescope
from prosregnet.io.class_names import Spellings
from prosregnet.io.palette import label_colours

__all__ = [
    "ANNOTATION_ENDINGS",
    "Drawing",
    "Mark",
    "Outline",
    "check_outlines_on_slide",
    "read_annotations",
    "read_drawing",
    "write_qupath_geojson",
]

ANNOTATION_ENDINGS = (*PLAIN_ENDINGS, ".zip", *(f"{ending}.gz" for ending in PLAIN_ENDINGS))
MAX_FILE_BYTES = 200 * 2**20
_FORMATS = "QuPath GeoJSON, ImageScope XML, ASAP XML or NDPA"
_BEFORE_XML = b"\xef\xbb\xbf\xff\xfe\0 \t\r\n"  # Byte-order marks and spaces, in UTF-8 or UTF-16.
_NOT_TEXT = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_CORNER_TO_CENTRE = -0.5
_OVERSHOOT = 0.1
"""How far, as a share of the slide's side, a pen may stray past the edge."""


class Drawing(NamedTuple):
    outlines: dict[str, Outline]
    """One valid, non-empty shape per class."""
    marks: list[tuple[str, Mark]]
    """Each dot, arrow, ruler and open line, with its class."""
    pixel_size_um: float | None = None
    """That of the slide it was drawn on, which only ImageScope records."""
    shapes: Sequence[tuple[str, Outline]] = ()
    """Each outline as it was drawn, which tells an island of cancer from the tumour around it."""


def read_annotations(path: Path | str, corner_on_glass: tuple[int, int] = (0, 0)) -> dict[str, Outline]:
    return read_drawing(path, corner_on_glass).outlines


def read_drawing(path: Path | str, corner_on_glass: tuple[int, int] = (0, 0), slide: Path | None = None) -> Drawing:
    """`corner_on_glass` is the slide's: ASAP counts from the glass, rather than from its scanned part.

    NDPA needs the `slide` itself, which unless given is the one that it is named after.
    """
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: there is no such annotation file. Check the path.")
    try:
        shapes, pixel_size_um = _parse(path, corner_on_glass, slide or path.with_suffix(""))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except DefusedXmlException as error:
        raise InputError(f"{path}: it declares XML entities, which are not expanded. Export it again.") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check its access rights.") from error
    except (ValueError, LookupError, TypeError, AttributeError, SyntaxError, RecursionError) as error:
        raise InputError(f"{path}: it is damaged, or is not {_FORMATS} ({error}). Export it again.") from error
    spellings = Spellings()
    names = {typed: spellings.of(_NOT_TEXT.sub(" ", typed).strip() or UNCLASSIFIED) for typed in dict(shapes)}
    figures = shapely.transform(np.array([shape for _, shape in shapes], object), lambda xy: xy + _CORNER_TO_CENTRE)
    for place in np.flatnonzero(~shapely.is_valid(figures)):
        figures[place] = union_of([shapely.make_valid(figures[place])])
    by_class: dict[str, list[Outline]] = defaultdict(list)
    marks = []
    for (typed, _), figure, area in zip(shapes, figures, shapely.area(figures), strict=True):
        if area:
            by_class[names[typed]].append(figure)
        elif not figure.is_empty:
            marks.append((names[typed], figure))
    drawn = [(name, part) for name, parts in by_class.items() for part in parts]
    return Drawing({name: union_of(parts) for name, parts in by_class.items()}, marks, pixel_size_um, drawn)


def _parse(path: Path, corner_on_glass: tuple[int, int], slide: Path) -> tuple[ClassShapes, float | None]:
    with opened(path) as stream:
        content = stream.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise InputError(
            f"it is over the limit of {MAX_FILE_BYTES // 2**20} MB. Export the annotations without cell detections."
        )
    if not content.strip():
        raise InputError("the file is empty. Export it again.")
    if content.startswith(b"\xac\xed"):
        raise InputError("it is QuPath's own data file. In QuPath, choose File, Export objects as GeoJSON.")
    if not content[:4096].lstrip(_BEFORE_XML).startswith(b"<"):
        return parse_qupath(json.loads(content)), None
    refuse_too_many(sum(map(content.count, (b"<Vertex ", b"<Coordinate ", b"<point>"))))
    root = ElementTree.fromstring(content)
    if root.tag == "Annotations":
        return parse_imagescope(root), float((root.get("MicronsPerPixel") or "0").replace(",", "."))
    if root.tag == "ASAP_Annotations":
        return parse_asap(root, corner_on_glass), None
    if root.tag == "annotations":
        from prosregnet.io.annotations.ndpa import parse_ndpa

        return parse_ndpa(root, slide), None
    raise InputError(f"it holds <{root.tag}>, not outlines. Use {_FORMATS}.")


def check_outlines_on_slide(outlines: Mapping[str, Outline], slide_size: tuple[int, int], path: Path | str) -> None:
    """Raise InputError, with the likely cause, if the outlines in `path` are off their slide."""
    if not outlines:
        return
    width, height = slide_size
    parts = shapely.get_parts(list(outlines.values()))
    bounds = left, top, right, bottom = shapely.total_bounds(parts)

    def fits(across: float, down: float) -> bool:
        reach = max(-left / across, -top / down, right / across - 1, bottom / down - 1)
        return bool(reach <= _OVERSHOOT)

    frame = shapely.box(-0.5, -0.5, width - 0.5, height - 0.5)
    if fits(width, height) and shapely.intersects(parts, frame).all():
        return
    excess = max(right / width, bottom / height)
    if min(left / width, top / height) < -_OVERSHOOT:
        cause = "They probably count from another origin, or are not in pixels"
    elif fits(height, width):
        cause = "They would fit with x and y exchanged, so the image was probably turned afterwards"
    elif excess > 1.5:
        cause = (
            f"They were probably drawn on a scan at least {excess:.1f} times larger, "
            "of which this image is a reduced copy or a crop"
        )
    else:
        cause = "They probably belong to another slide, or the image was cropped afterwards"
    raise InputError(
        "{}: the outlines span x {:.0f} to {:.0f} and y {:.0f} to {:.0f}, ".format(
            path, *(bounds[index] for index in (0, 2, 1, 3))
        )
        + f"outside their slide of {width} x {height} pixels. {cause}. "
        "Give the image that they were drawn on."
    )


def write_qupath_geojson(
    path: Path,
    outlines: Mapping[str, Outline],
    colours: Mapping[str, str] | None = None,
    marks: Sequence[tuple[str, Mark]] = (),
    metadata: Mapping[str, str] | None = None,
) -> None:
    """One annotation per class and per mark, which QuPath opens on the slide. Colours are `#rrggbb`."""
    noted = {"metadata": dict(metadata)} if metadata else {}
    shapes = [*outlines.items(), *marks]
    colours = {**label_colours(name for name, _ in shapes), **(colours or {})}
    features = [
        {
            "type": "Feature",
            "geometry": mapping(shapely.set_precision(_shifted(outline, -_CORNER_TO_CENTRE), 0.001)),
            "properties": {
                "objectType": "annotation",
                "classification": {"name": name, "color": list(bytes.fromhex(colours[name][1:]))},
                **noted,
            },
        }
        for name, outline in shapes
        if not outline.is_empty
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", **noted, "features": features}), "utf-8")


def _shifted(outline: Outline, offset: float) -> Outline:
    shifted = affinity.translate(outline, offset, offset)
    return shifted if shifted.is_valid else union_of([shapely.make_valid(shifted)])
