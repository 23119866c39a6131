"""The sector diagram, MRI beside pathology, as an SVG that browsers and Qt draw alike."""

from functools import cache
from xml.sax.saxutils import escape

import numpy as np
import shapely
from shapely import affinity

from prosregnet.findings import sectors
from prosregnet.findings.detection import Status
from prosregnet.findings.tables import CaseFindings, SectorRow
from prosregnet.geometry.outlines import Region, parts_of
from prosregnet.io.palette import ORANGE, SKY_BLUE, YELLOW
from prosregnet.results.histology import HistologyResult
from prosregnet.results.showing.stamp import stamp_of

_GROUND, _CLEAR, _UNKNOWN, _LINE, _INK = "#ffffff", "#f1f3f6", "#a9b0ba", "#4a5361", "#111111"
_HALF_SIZES = {"base": (98, 74), "mid": (98, 74), "apex": (84, 64)}
_COLUMN_X, _ROW_Y = (150, 390), {"base": 106, "mid": 264, "apex": 412}
WIDTH, HEIGHT = 520, 535


def sector_diagram(result: HistologyResult, findings: CaseFindings) -> str:
    """Seen from the feet, as the slices are: the patient's right is on the left."""
    mri_given, side_confirmed = "cancer" in result.record.mri_labels, stamp_of(result).side_confirmed
    marks = [f'<rect width="{WIDTH}" height="{HEIGHT}" rx="8" fill="{_GROUND}"/>']
    for on_mri, x in zip((True, False), _COLUMN_X, strict=True):
        title = "Pathology" if not on_mri else "MRI" if mri_given else "MRI: no lesions given"
        marks.append(_text(x, 22, title, 17, bold=True))
        doubt = "" if on_mri or side_confirmed else "?"
        marks += [_text(x - 98, 48, f"R{doubt}", 15, bold=True), _text(x + 98, 48, f"L{doubt}", 15, bold=True)]
        for row in findings.sectors:
            marks += _sector(row, x, _fill(findings, row, on_mri, mri_given), row.mri_lesions if on_mri else row.foci)
    marks += [_text(24, y + 5, third.capitalize(), 14, bold=True) for third, y in _ROW_Y.items()]
    key = [
        (20, 490, SKY_BLUE, "MRI lesion"),
        (150, 490, ORANGE, "Significant cancer"),
        (330, 490, YELLOW, "Other cancer"),
        (20, 512, _CLEAR, "No lesion"),
        (150, 512, _UNKNOWN, "Unknown: too little sampled"),
    ]
    for x, y, colour, words in key:
        marks.append(f'<rect x="{x}" y="{y}" width="16" height="14" fill="{colour}" stroke="{_LINE}"/>')
        marks.append(_text(x + 22, y + 12, words, 14, anchor="start"))
    return f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" role="img">{"".join(marks)}</svg>'


def diagram_caption(findings: CaseFindings) -> str:
    sampled = f"Assessed sections stand for {findings.sampled_percent}% of the gland."
    return " ".join(["Apex, mid and base are thirds of the MRI's gland.", *findings.caveats, sampled])


def _fill(findings: CaseFindings, row: SectorRow, on_mri: bool, mri_given: bool) -> str:
    if on_mri:
        return SKY_BLUE if row.mri_lesions else _CLEAR if mri_given else _UNKNOWN
    if row.foci:
        return ORANGE if any(each.significant for each in findings.named(row.foci)) else YELLOW
    return _UNKNOWN if row.status is Status.NOT_SAMPLED or not row.sampled_percent else _CLEAR


def _sector(row: SectorRow, x: float, fill: str, names: list[str]) -> list[str]:
    points, name_x, name_y = _drawn(row.sector, x)
    words = names[0] + "+" * (len(names) > 1) if names else row.sector.split()[-1]
    return [
        f'<polygon data-sector="{row.sector}" points="{points}" fill="{fill}" stroke="{_LINE}"/>',
        _text(name_x, name_y + 4, words, 13 if names else 10, bold=bool(names)),
    ]


@cache
def _drawn(sector: str, x: float) -> tuple[str, float, float]:
    """A polygon's points, and where its name goes."""
    side, third, part = sector.split()
    width, height = _HALF_SIZES[third]
    matrix = [width if side == "left" else -width, 0, 0, height, x, _ROW_Y[third]]
    shape = affinity.affine_transform(_left_half(third == "base")[part], matrix)
    middle = shapely.maximum_inscribed_circle(shape, 0.2).coords[0]
    apart = (part == "AS") * np.sign(matrix[0]) * 9  # Or the two sides' names would touch.
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in shape.exterior.coords), middle[0] + apart, middle[1]


@cache
def _left_half(at_base: bool) -> dict[str, Region]:
    """The same borders as `SectorMap` draws where no zones are given."""
    angles = np.linspace(-np.pi / 2, np.pi / 2, 40)
    u, v = np.cos(angles) ** 0.8 * (1 + 0.08 * np.sin(angles)), np.sin(angles)
    gland = shapely.Polygon(np.column_stack([u, v - 0.1 * np.exp(-((u / 0.3) ** 2)) * (v > 0)]))
    inner = affinity.scale(shapely.Point(0, sectors.INNER_CENTRE_V).buffer(1), *sectors.INNER_HALF_AXES)
    stroma, front = shapely.box(0, -2, 2, sectors.STROMA_FROM_V), shapely.box(0, -2, 2, 0)
    medial = shapely.box(0, sectors.CENTRAL_FROM_V, sectors.MEDIAL_UP_TO_U, 2)
    peripheral, transition = gland - inner - stroma, (gland & inner) - stroma
    shapes = {
        "AS": gland & stroma,
        "TZa": transition & front,
        "TZp": transition - front - (medial if at_base else front),
        "CZ": transition & medial,
        "PZa": peripheral & front,
        "PZpl": peripheral - front - medial,
        "PZpm": peripheral & medial,
    }
    return {name: max(parts_of(shape), key=lambda part: part.area).simplify(0.004) for name, shape in shapes.items()}


def _text(x: float, y: float, words: str, size: int, *, bold: bool = False, anchor: str = "middle") -> str:
    style = f'font-size="{size}" font-weight="{"bold" if bold else "normal"}" text-anchor="{anchor}" fill="{_INK}"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'
