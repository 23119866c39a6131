"""The slips that people make, made on purpose in a sound case."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
import shapely
from shapely import affinity

from prosregnet.geometry.affine import Array, affine_from, resized_to_original
from prosregnet.geometry.outlines import Region, filled, mask_of, moved_by
from prosregnet.gland.finding import find_gland
from prosregnet.histology.inputs.mri import MriInputs
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.inputs.sections import SectionInputs

_SIDE = 720
_GLAND_SPAN = 0.6
_GLASS, _LABEL_PINK = (244, 243, 245), (235, 170, 200)


def restated(section: SectionInputs, **keys: object) -> SectionInputs:
    return replace(section, entry=section.entry.model_copy(update=keys))


def mirrored(section: SectionInputs) -> SectionInputs:
    return restated(section, flip=not section.entry.flip, rotation_deg=0.0 - (section.entry.rotation_deg or 0))


def stored_as(section: SectionInputs, truth: Orientation) -> SectionInputs:
    """As it would be read from a file that needs `truth` to stand upright, with room around it. It states no turn."""
    assert section.thumbnail is not None
    upright = Orientation(bool(section.entry.flip), section.entry.rotation_deg or 0).section_to_upright
    low, high = np.reshape(section.gland.bounds, (2, 2))
    to_stored = (
        affine_from(_GLAND_SPAN * _SIDE / (high - low).max() * np.eye(2), [_SIDE / 2] * 2)
        @ np.linalg.inv(truth.section_to_upright)
        @ upright
        @ affine_from(np.eye(2), -(low + high) / 2)
    )
    from_thumbnail = to_stored @ resized_to_original(section.thumbnail.shape[1::-1], section.size)
    return replace(
        restated(section, flip=False, rotation_deg=0.0),
        size=(_SIDE, _SIDE),
        thumbnail=cv2.warpAffine(section.thumbnail, from_thumbnail[:2], (_SIDE, _SIDE), borderValue=_GLASS),
        gland=moved_by(to_stored, section.gland),
        tissue=moved_by(to_stored, section.tissue),
        excluded=section.excluded and moved_by(to_stored, section.excluded),
    )


def with_part_missing(section: SectionInputs, towards_deg: float, share: float) -> SectionInputs:
    """`towards_deg` is 0 for the front, and `share` is of the section's extent that way."""
    section = stored_as(section, Orientation())
    lost = _strip(section.gland, towards_deg, -1, share, 3)
    gland, tissue = section.gland.difference(lost), section.tissue.difference(lost)
    return replace(section, thumbnail=_painted(section, lost, _GLASS), gland=gland, tissue=tissue)


def with_label(section: SectionInputs, towards_deg: float, size: float) -> SectionInputs:
    """A pink label that touches the tissue and was taken for gland."""
    section = stored_as(section, Orientation())
    label = _strip(section.gland, towards_deg, -size, 0.04, 1.6 * size).difference(section.gland)
    return replace(section, thumbnail=_painted(section, label, _LABEL_PINK), gland=filled(section.gland.union(label)))


def with_outlines(mri: MriInputs, change: Callable[[Region], Region]) -> MriInputs:
    """`change` is given each slice's gland in millimetres, with the front at low y."""
    gland = np.zeros_like(mri.gland)
    for index in mri.gland_slices:
        changed = change(mri.gland_on(mri.level(index)))
        mri.stack.view(gland)[index] = mask_of(changed, mri.stack.size, mri.stack.pixel_to_plane)
    return replace(mri, gland=gland)


def with_found_gland(mri: MriInputs) -> MriInputs:
    """A slice on which the finder sees under half the gland keeps its own outline."""
    gland = find_gland(mri.t2).gland.copy()
    for found, given in zip(mri.stack.view(gland), mri.stack.view(mri.gland), strict=True):
        if 2 * np.count_nonzero(found) < np.count_nonzero(given):
            found[:] = given
    return replace(mri, gland=gland, gland_source="found")


def smoothed(gland_mm: Region) -> Region:
    return filled(gland_mm.buffer(2).buffer(-5).buffer(3)) or gland_mm


def inner_zone(gland_mm: Region, size: float) -> Region:
    _, front, _, back = gland_mm.bounds
    return affinity.scale(gland_mm, size, size, origin=(gland_mm.centroid.x, front + 0.15 * (back - front)))


def with_vesicles(gland_mm: Region, size: float) -> Region:
    left, _, right, back = gland_mm.bounds
    width = right - left
    vesicles = [
        affinity.scale(shapely.Point(left + across * width, back).buffer(size * width), 1.3, 1)
        for across in (0.27, 0.73)
    ]
    return filled(shapely.union_all([gland_mm, *vesicles]))


def _strip(gland: Region, towards_deg: float, start: float, end: float, width: float) -> Region:
    """A rectangle from `start` to `end` inside one edge of the gland. All three are shares of the gland's size."""
    centre = gland.centroid
    left, top, right, bottom = affinity.rotate(gland, towards_deg, origin=centre).bounds
    half_width, (near, far) = width * (right - left) / 2, top + np.array([start, end]) * (bottom - top)
    return affinity.rotate(shapely.box(centre.x - half_width, near, centre.x + half_width, far), -towards_deg, centre)


def _painted(section: SectionInputs, region: Region, colour: tuple[int, int, int]) -> Array:
    assert section.thumbnail is not None
    return np.where(mask_of(region, section.size, np.eye(3))[..., None], np.array(colour, np.uint8), section.thumbnail)
