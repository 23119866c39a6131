"""Hamamatsu's NDPA, which counts in nanometres from the centre of the glass."""

from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import shapely
import tifffile

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.io.annotations.shapes import UNCLASSIFIED, ClassShapes, mark_along, outline_or_mark
from prosregnet.io.annotations.strokes import Stroke, join_strokes

_CENTRE_TAGS = (65422, 65423)  # Where the scan's centre lies from that of the glass.


def parse_ndpa(root: Element, slide: Path) -> ClassShapes:
    nm_to_pixel = _nm_to_pixel(slide)
    shapes: ClassShapes = []
    strokes: dict[str, list[Stroke]] = {}
    for view in root.iter("ndpviewstate"):
        if (units := view.findtext("coordformat", "nanometers").strip()) != "nanometers":
            raise InputError(f"its coordinates are in {units}, not nanometers. Save it again from NDP.view.")
        for drawn in view.iter("annotation"):
            title, colour = view.findtext("title", "").strip(), drawn.get("color", "").lower() or UNCLASSIFIED
            points = apply_affine(nm_to_pixel, _points_nm(drawn))
            if drawn.find("pointlist") is None and drawn.find("radius") is None:
                shapes.append((title or colour, mark_along(points)))
            elif drawn.findtext("closed", "1").strip() == "0" and len(points):
                strokes.setdefault(colour, []).append(Stroke(title, points))
            else:
                shapes.append((title or colour, outline_or_mark(points)))
    return shapes + [(title or colour, shape) for colour in strokes for title, shape in join_strokes(strokes[colour])]


def _points_nm(drawn: Element) -> Array:
    points = [
        (float(place.findtext(f"x{end}", "")), float(place.findtext(f"y{end}", "")))
        for place in (drawn, *drawn.iter("point"))
        for end in ("", "1", "2")
        if place.find(f"x{end}") is not None
    ]
    if radius := drawn.findtext("radius"):
        points = shapely.Point(points[0]).buffer(float(radius), quad_segs=32).exterior.coords
    return np.reshape(points, (-1, 2))


def _nm_to_pixel(slide: Path) -> Array:
    try:
        with tifffile.TiffFile(slide) as tiff:
            page = tiff.pages.first
            centre_nm = np.array([page.tags[code].value for code in _CENTRE_TAGS], float)
            pixels_per_nm = np.array(page.get_resolution(tifffile.RESUNIT.CENTIMETER)) / 1e7
            size = np.array([page.imagewidth, page.imagelength])
    except (OSError, LookupError, tifffile.TiffFileError) as error:
        raise InputError(
            "NDPA outlines are placed by tags that only their NDPI slide has. Give that slide as the image."
        ) from error
    return affine_from(np.diag(pixels_per_nm), size / 2 - centre_nm * pixels_per_nm)
