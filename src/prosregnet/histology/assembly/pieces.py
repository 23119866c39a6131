"""Reading a section that is whole, in fragments, or one piece that was given as whole."""

from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from prosregnet.errors import Problems
from prosregnet.geometry.outlines import Region, trace, union_of
from prosregnet.histology.assembly.composing import Assembly, assemble
from prosregnet.histology.assembly.wedges import is_quarter
from prosregnet.histology.case.model import Case, Fragment, Picture, Section
from prosregnet.histology.inputs.sections import SectionInputs, as_piece, read_section
from prosregnet.io.class_names import Spellings
from prosregnet.results.reasons import coded

_PICTURE_KEYS = set(Picture.model_fields)
_LONE = 'It has the two cut edges of a quarter, so it was laid in one. List it under "fragments", with its position.'


def read_pieces(case: Case, number: int, spellings: Spellings, problems: Problems) -> SectionInputs | Assembly | None:
    """None if something was added to `problems`."""
    name, entry, pictures = case.section_ids[number], case.sections[number], case.pictures_of(number)
    pieces = []
    for own_name, picture in pictures:
        with problems.about(f"section {own_name}"):
            own = picture if isinstance(picture, Section) else Section(**_picture_keys(picture))
            pieces.append(read_section(own_name, own, case.classes, spellings, is_piece=own is not picture))
    if len(pieces) < len(pictures):
        return None
    with problems.about(f"section {name}"):
        if entry.fragments:
            return assemble(name, entry, each_with_its_own_outlines(pieces))
        (piece,) = pieces
        if piece.excluded is not None or not is_quarter(piece.gland if entry.mask else piece.tissue):
            return piece
        piece = as_piece(piece)
        place = {key: value for key, value in entry if key not in _PICTURE_KEYS}
        lone = Section.model_validate(place | {"id": name, "fragments": [Fragment(**_picture_keys(entry))]})
        return assemble(name, lone, [replace(piece, reasons=[*piece.reasons, *coded("lone-piece", [_LONE])])])
    return None


def _picture_keys(picture: Picture) -> dict[str, Any]:
    return {key: value for key, value in picture if key in _PICTURE_KEYS}


def each_with_its_own_outlines(pieces: list[SectionInputs]) -> list[SectionInputs]:
    """Fragments on one slide may share a file of outlines. Each keeps those that are nearest to it."""
    kept = []
    for piece in pieces:
        others = [each.gland for each in pieces if each is not piece and each.entry.image == piece.entry.image]
        if piece.entry.image and others:
            room = _nearer_to(piece.gland, others, shapely.box(-1, -1, *piece.size))
            drawn = [(label, union_of([region.intersection(room)])) for label, region in piece.drawn]
            piece = replace(piece, drawn=drawn, tissue=union_of([piece.tissue.intersection(room), piece.gland]))
        kept.append(piece)
    return kept


def _nearer_to(own: Region, others: list[Region], slide: Region) -> Region:
    rims = [trace(each, 200)[0] for each in (own, *others)]
    points, first = np.unique(np.concatenate(rims), axis=0, return_index=True)
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(points), extend_to=slide, ordered=True))
    return shapely.union_all(cells[first < len(rims[0])])
