"""Other ways in which a matched pair could have arrived: mirrored, a little turned, or outlined by another hand."""

from dataclasses import replace

import numpy as np
import shapely
from scipy import ndimage

from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.outlines import Region, filled, moved_by, parts_of, trace
from prosregnet.geometry.square import pixel_to_square
from prosregnet.histology.inputs.preparation import SIDE, Orientation, Pair, Square, square_of
from prosregnet.training.histology.matching.point_pairs import MatchedPair

_OUTLINE_POINTS = 200
_SMOOTHING_MM, _WOBBLE_MM, _SHIFT_MM = 3.0, 0.6, 0.5
_TURN_DEG = 4.0


def mirrored(matched: MatchedPair) -> MatchedPair:
    pair, mirror = matched.pair, Orientation(flip=True)
    return _moved_to(matched, Pair(reoriented(pair.section, mirror), reoriented(pair.mri, mirror, is_mri=True)))


def redrawn(matched: MatchedPair, generator: np.random.Generator) -> MatchedPair:
    """With an MRI outline like a radiologist's, which knows nothing of the section's tags and tears."""
    mri = matched.pair.mri
    outline_mm = freehand(moved_by(mri.to_frame, mri.gland), generator)
    section = reoriented(matched.pair.section, Orientation(rotation_deg=generator.normal(0, _TURN_DEG)))
    return _moved_to(matched, Pair(section, reoriented(mri, Orientation(), is_mri=True, gland=outline_mm)))


def reoriented(
    square: Square, orientation: Orientation, *, is_mri: bool = False, gland: Region | None = None
) -> Square:
    assert square.picture is not None
    picture = square.picture[..., 0].copy() if is_mri else np.rint(255 * square.picture).astype(np.uint8)
    upright_to_frame = square.to_frame / [*np.linalg.norm(square.to_frame[:2, :2], axis=0), 1]
    return square_of(
        picture,
        square.to_frame @ pixel_to_square(SIDE),
        moved_by(square.to_frame, square.gland) if gland is None else gland,
        upright_to_frame @ np.linalg.inv(orientation.section_to_upright),
        moved_by(square.to_frame, square.torn),
    )


def freehand(gland_mm: Region, generator: np.random.Generator, wobble_mm: float = _WOBBLE_MM) -> Region:
    body = max(parts_of(gland_mm), key=lambda part: float(part.area))
    points, normals = trace(body, _OUTLINE_POINTS)
    step_mm = body.exterior.length / len(points)
    wobble = ndimage.gaussian_filter1d(generator.normal(size=len(points)), 2 * _SMOOTHING_MM / step_mm, mode="wrap")
    points = points + normals * (wobble * wobble_mm / wobble.std())[:, None] + generator.normal(0, _SHIFT_MM, 2)
    smoothed = ndimage.gaussian_filter1d(points, _SMOOTHING_MM / step_mm, axis=0, mode="wrap")
    return filled(shapely.Polygon(smoothed).buffer(0))


def _moved_to(matched: MatchedPair, pair: Pair) -> MatchedPair:
    def carried(points: Array, old: Square, new: Square) -> Array:
        return apply_affine(np.linalg.inv(new.to_frame) @ old.to_frame, points)

    return replace(
        matched,
        pair=pair,
        on_mri=carried(matched.on_mri, matched.pair.mri, pair.mri),
        on_section=carried(matched.on_section, matched.pair.section, pair.section),
    )
