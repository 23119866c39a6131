"""One section from its fragments, which placement and the methods then treat as a whole mount."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import shapely

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, affine_from, apply_affine, resized_to_original
from prosregnet.geometry.outlines import Region, mask_of, moved_by, repaired, union_of
from prosregnet.histology.assembly.layouts import (
    SPANS_DEG,
    Layout,
    Piece,
    likeliest_layouts,
    position_towards,
    quarters_of,
)
from prosregnet.histology.assembly.stitching import stitch
from prosregnet.histology.case.model import Fragment, Position, Section
from prosregnet.histology.inputs.gland_outline import close_seams
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.inputs.sections import SectionInputs
from prosregnet.results.reasons import SIDE_UNCONFIRMED, Reason
from prosregnet.tissue.capsule import trim_to_capsule

_SIDE_PX = 640
_GLASS = 240
_USUAL_QUARTER_MM2 = 300.0
_MOST_SEAM_GAP_MM = 1.5
# Another layout is a rival if it costs less than this much more, and moves a fragment's tissue this far.
_CLEAR_LEAD, _ELSEWHERE_MM = 2.5, 4.0
# Where a missing quarter is stood in for from: across the midline first, as a gland is most nearly symmetric that way.
_STAND_INS = ((-1, 1), (1, -1), (-1, -1))


@dataclass(frozen=True, eq=False)
class Assembly:
    section: SectionInputs
    """Its tissue and picture. What was drawn stays with the fragments."""
    fragments: list[SectionInputs]
    positions: Sequence[Position]
    fragment_to_section: list[Array]
    """From each fragment's pixels to those of `section`."""
    fragment_to_mm: list[Array]
    """To millimetres leftwards and backwards from where the cuts meet."""


def assemble(name: str, entry: Section, fragments: list[SectionInputs]) -> Assembly:
    stated = [each.position for each in entry.fragments]
    sizes_um = [each.pixel_size_um for each in fragments]
    is_to_scale = all(sizes_um)
    if not is_to_scale:  # The slides of one section are then taken to be scanned alike.
        quarters = sum(len(quarters_of(each)) if each else 4 / max(len(stated), 2) for each in stated)
        sizes_um = [1000 * (quarters * _USUAL_QUARTER_MM2 / sum(each.gland.area for each in fragments)) ** 0.5] * 4
    pieces = [Piece(each, at, (um or 0) / 1000) for each, at, um in zip(fragments, stated, sizes_um, strict=False)]
    is_free = not any(stated) and all(each.rotation_deg is None for each in entry.fragments)
    if entry.fragments[0].centre_mm is None:
        positions, to_mm, reasons = _laid_by_seams(pieces, is_free)
    else:
        positions, to_mm, reasons = _laid_as_stated(pieces, entry.fragments)
    whole = entry.model_copy(
        update={
            "flip": None if is_free and all(each.flip is None for each in entry.fragments) else False,
            "rotation_deg": None if is_free else 0.0,
        }
    )
    section, to_section = _composed(name, whole, fragments, positions, to_mm)
    stated_um = section.stated_pixel_size_um if is_to_scale else None
    section = replace(section, reasons=reasons, stated_pixel_size_um=stated_um)
    return _within_capsule(Assembly(section, fragments, positions, to_section, to_mm))


def _within_capsule(assembly: Assembly) -> Assembly:
    """Fat can be told from a piece's corners only once the section is whole."""
    section = assembly.section
    if section.thumbnail is None or not all(each.may_hold_fat for each in assembly.fragments):
        return assembly
    fat = section.gland.difference(trim_to_capsule(section.thumbnail, section.gland)).buffer(-0.5).buffer(1)
    return replace(assembly, section=replace(section, gland=union_of([section.gland.difference(fat)])))


def _laid_by_seams(pieces: Sequence[Piece], is_free: bool) -> tuple[Sequence[Position], list[Array], list[Reason]]:
    layouts = likeliest_layouts(pieces)
    if not layouts:
        stated = ", ".join(each.position for each in pieces if each.position)
        raise InputError(f"its fragments cannot all lie at {stated}. Check their positions.")
    to_mm, gap_mm = _placed(pieces, layouts[0])
    return layouts[0].positions, to_mm, _doubts(pieces, layouts, to_mm, gap_mm, is_free)


def _laid_as_stated(
    pieces: Sequence[Piece], entries: Sequence[Fragment]
) -> tuple[Sequence[Position], list[Array], list[Reason]]:
    positions, to_mm = [], []
    for piece, entry in zip(pieces, entries, strict=True):
        assert entry.position and entry.centre_mm and entry.flip is not None and entry.rotation_deg is not None
        if position_towards(np.array(entry.centre_mm), SPANS_DEG[entry.position][1]) != entry.position:
            raise InputError(f"the centre_mm of {piece.inputs.id} does not lie {entry.position}. Change one of them.")
        linear = Orientation(entry.flip, entry.rotation_deg).section_to_upright[:2, :2] * piece.pixel_mm
        to_mm.append(affine_from(linear, entry.centre_mm - linear @ piece.inputs.gland.centroid.coords[0]))
        positions.append(entry.position)
    return positions, to_mm, []


def _placed(pieces: Sequence[Piece], layout: Layout) -> tuple[list[Array], float]:
    matrices, gap_mm = stitch(layout)
    return [m @ affine_from(each.pixel_mm * np.eye(2)) for m, each in zip(matrices, pieces, strict=True)], gap_mm


def _doubts(
    pieces: Sequence[Piece], layouts: Sequence[Layout], to_mm: list[Array], gap_mm: float, is_free: bool
) -> list[Reason]:
    doubts = []
    if unplaced := [each.inputs.id for each in pieces if each.position is None]:
        text = f"Where {' and '.join(unplaced)} belong is a guess, and decides the side. State each one's position."
        doubts.append((SIDE_UNCONFIRMED, text))
    elif not is_free:
        corners = [shapely.get_coordinates(each.inputs.gland.minimum_rotated_rectangle) for each in pieces]
        for rival in (each for each in layouts[1:] if each.cost < layouts[0].cost + _CLEAR_LEAD):
            pairs = zip(pieces, corners, to_mm, _placed(pieces, rival)[0], strict=True)
            moves = {p.inputs.id: apply_affine(one, xy) - apply_affine(other, xy) for p, xy, one, other in pairs}
            if moved := [name for name, mm in moves.items() if np.linalg.norm(mm, axis=1).mean() > 2 * _ELSEWHERE_MM]:
                spans_sides = any(each.position in ("anterior", "posterior") for each in pieces)
                text = f"Laid another way, {' and '.join(moved)} would fit nearly as well. State the flip and rotation."
                doubts.append((SIDE_UNCONFIRMED if spans_sides else "assembly", text))
                break
    if gap_mm > _MOST_SEAM_GAP_MM:
        doubts.append(("assembly", f"A seam stays {gap_mm:.1f} mm open. Check each fragment's position and flip."))
    if sum(len(quarters_of(each)) for each in layouts[0].positions) == 1:
        doubts.append(("assembly", "A lone quarter shows little of the gland's shape. Check where it lies."))
    return [Reason(code=code, text=text) for code, text in doubts]


def _composed(
    name: str, entry: Section, fragments: list[SectionInputs], positions: Sequence[Position], to_mm: list[Array]
) -> tuple[SectionInputs, list[Array]]:
    placed = list(zip(fragments, to_mm, strict=True))
    stand_ins = _stand_ins(placed, positions)
    shown = [*stand_ins, *((each, matrix, _moved(matrix, each.tissue)) for each, matrix in placed)]
    low, high = np.reshape(shapely.total_bounds([region for _, _, region in shown]), (2, 2))
    pixel_mm = 1.1 * (high - low).max() / _SIDE_PX
    to_pixels = affine_from(np.eye(2) / pixel_mm, _SIDE_PX / 2 - (low + high) / 2 / pixel_mm)
    canvas = None
    if all(each.thumbnail is not None for each in fragments):
        canvas = np.full((_SIDE_PX, _SIDE_PX, 3), _GLASS, np.uint8)
        for each, matrix, region in shown:
            _paste(canvas, each, to_pixels @ matrix, _moved(to_pixels, region))

    def joined(regions: Sequence[Region | None]) -> Region:
        return union_of(_moved(to_pixels @ m, each) for each, m in zip(regions, to_mm, strict=True) if each)

    missing = _moved(to_pixels, shapely.union_all([region for _, _, region in stand_ins]))
    section = SectionInputs(
        id=name,
        entry=entry,
        size=(_SIDE_PX, _SIDE_PX),
        thumbnail=canvas,
        stated_pixel_size_um=1000 * pixel_mm,
        gland=close_seams(
            joined([each.gland for each in fragments]).union(missing).buffer(0.5 / pixel_mm).buffer(-0.5 / pixel_mm)
        ),
        tissue=joined([each.tissue for each in fragments]),
        excluded=joined([each.excluded for each in fragments]).union(missing),
        drawn=[],
        stain_outlines=[],
        assessed=all(each.assessed for each in fragments),
        reasons=[],
    )
    return section, [to_pixels @ matrix for matrix in to_mm]


def _stand_ins(
    placed: list[tuple[SectionInputs, Array]], positions: Sequence[Position]
) -> list[tuple[SectionInputs, Array, Region]]:
    """Mirror images in the missing quarters. They give the section its size, and the fit ignores them."""
    signs = {0: (1, 1), 90: (-1, 1), 180: (-1, -1), 270: (1, -1)}
    present = {signs[quarter]: each for each, at in zip(placed, positions, strict=True) for quarter in quarters_of(at)}
    stand_ins = []
    for x, y in (each for each in signs.values() if each not in present):
        mirror = next((across, down) for across, down in _STAND_INS if (x * across, y * down) in present)
        fragment, matrix = present[x * mirror[0], y * mirror[1]]
        matrix = affine_from(np.diag(mirror)) @ matrix
        # A little past the axes, so that a slanted cut leaves no gap.
        room = shapely.box(-3 * x, -3 * y, 200 * x, 200 * y)
        stand_ins.append((fragment, matrix, _moved(matrix, fragment.gland).intersection(room)))
    return stand_ins


def _paste(canvas: Array, fragment: SectionInputs, to_canvas: Array, region: Region) -> None:
    assert fragment.thumbnail is not None
    size = np.ceil(np.multiply(fragment.size, 1.5 * abs(np.linalg.det(to_canvas)) ** 0.5)).astype(int)
    small = cv2.resize(fragment.thumbnail, np.minimum(size, 2048).tolist(), interpolation=cv2.INTER_AREA)
    matrix = to_canvas @ resized_to_original(small.shape[1::-1], fragment.size)
    inside = mask_of(region, canvas.shape[1::-1], np.eye(3))
    canvas[inside] = cv2.warpAffine(small, matrix[:2], canvas.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)[inside]


def _moved(matrix: Array, region: Region) -> Region:
    return repaired(moved_by(matrix, region))
