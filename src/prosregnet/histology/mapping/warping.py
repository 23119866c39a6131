"""Sampling each section once, from its own pixels, onto its level."""

from collections.abc import Sequence
from threading import Lock
from typing import TYPE_CHECKING

import cv2
import numpy as np
import shapely

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import Region, parts_of
from prosregnet.geometry.planes import AxialStack
from prosregnet.geometry.section_transform import SectionTransform
from prosregnet.geometry.transform import Transform
from prosregnet.io.slides.slide import Slide, open_slide
from prosregnet.io.volumes.volume import Volume
from prosregnet.progress import Progress
from prosregnet.threads import begun

if TYPE_CHECKING:
    from prosregnet.histology.mapping.registration import RegisteredSection

MAX_OUTPUT_PIXELS = 400_000_000
_DEFAULT_PIXELS_MM = (0.05, 0.1)
_MARGIN_MM = 2.0
_STRIP_PIXELS = 2_000_000
_MASK_ONLY_GREY = 200


def warp_sections(
    sections: Sequence["RegisteredSection"], stack: AxialStack, pixel_um: float | None, progress: Progress
) -> Volume:
    """The sections in RGB on black, from the first level to the last. Layers without a section stay empty."""
    if pixel_um is None:
        finest_mm = min(section.transform.section_pixel_mm for section in sections)
        pixel_mm = min(round(float(np.clip(finest_mm, *_DEFAULT_PIXELS_MM)), 2), stack.pixel_mm.min() / 2)
    else:
        pixel_mm = pixel_um / 1000
    bounds = shapely.total_bounds([section.plane_outlines["sampled"] for section in sections])
    corner_mm = np.floor(bounds[:2] - _MARGIN_MM)
    width, height = (int(np.ceil(each)) for each in (bounds[2:] + _MARGIN_MM - corner_mm) / pixel_mm)
    layers_of, places = _layers([section.level for section in sections], stack)
    slices = range(min(places), max(places) + 1)
    if width * height * len(slices) > MAX_OUTPUT_PIXELS:
        raise InputError(
            f"Pixels of {pixel_mm * 1000:g} µm would make a volume of over {MAX_OUTPUT_PIXELS:,} voxels. Choose a "
            "larger --output-pixel-um, and use `export --format ome-tiff` for full resolution."
        )
    grid = layers_of.patch_grid(slices, corner_mm, pixel_mm, (width, height))
    volume = Volume(np.zeros((*grid.shape, 3), np.uint8), grid)
    layers = AxialStack(grid).view(volume.array)
    placing = Lock()

    def add(number: int) -> None:
        picture, layer = (
            _warp(sections[number], corner_mm, pixel_mm, (width, height)),
            layers[places[number] - slices.start],
        )
        with placing:  # Fragments share a layer.
            layer[:] = np.maximum(layer, picture) if places.count(places[number]) > 1 else picture

    with begun(add, range(len(sections))) as warping:
        for number, (section, warped) in enumerate(zip(sections, warping, strict=True)):
            progress(number / len(sections), f"Warping section {section.record.id}")
            warped.result()
    return volume


def _layers(levels: Sequence[Level], mri: AxialStack) -> tuple[AxialStack, list[int]]:
    """Even layers along the levels, and the one nearest each. They are the MRI's slices where those will do."""
    places = [level.slice_in(mri) for level in levels]
    if None not in places:
        return mri, [each for each in places if each is not None]
    heights_mm = np.array([level.height_mm - levels[0].height_mm for level in levels])
    for count in (1, 2, 3, 5):
        step_mm = levels[0].thickness_mm / count
        shift_mm = np.angle(np.exp(2j * np.pi * heights_mm / step_mm).sum()) / 2 / np.pi * step_mm
        nearest = np.rint((heights_mm - shift_mm) / step_mm).astype(int)
        if len(set(nearest)) == len(set(heights_mm)):
            break
    index_to_lps = levels[0].plane.plane_to_lps @ affine_from(np.diag([1, 1, step_mm]), [0, 0, shift_mm])
    return AxialStack(VolumeGrid((1, 1, 1), index_to_lps)), nearest.tolist()


def warp_slide(
    slide: Slide,
    transform: SectionTransform,
    tissue: Region,
    corner_mm: Array,
    pixel_mm: float,
    size: tuple[int, int],
    to_stain: Transform | None = None,
) -> Array:
    """A window of the plane in RGB, black outside `tissue`. `corner_mm` is the centre of its top left pixel.

    `to_stain` leads on from the section's pixels, where `slide` is another stain of it.
    """
    inside = painted(tissue, corner_mm, pixel_mm, size)
    picture = np.zeros((*inside.shape, 3), np.uint8)
    left, top, width, height = cv2.boundingRect(inside)
    step = max(1, _STRIP_PIXELS // max(width, 1))
    downsample = max(1.0, pixel_mm / transform.section_pixel_mm * (to_stain.scale if to_stain else 1))
    for row in range(top, top + height, step):
        rows = min(step, top + height - row)
        places = section_places(transform, corner_mm + pixel_mm * np.array([left, row]), pixel_mm, (width, rows))
        if to_stain:
            places = to_stain.fixed_to_moving(places.reshape(-1, 2)).reshape(places.shape)
        picture[row : row + rows, left : left + width] = slide.sample(places, downsample)
    masked: Array = cv2.bitwise_and(picture, picture, mask=inside)
    return masked


def _warp(section: "RegisteredSection", corner_mm: Array, pixel_mm: float, size: tuple[int, int]) -> Array:
    tissue = section.plane_outlines["sampled"]
    if section.inputs.entry.image is None:
        return painted(tissue, corner_mm, pixel_mm, size)[..., None] * _MASK_ONLY_GREY
    with open_slide(section.inputs.entry.image) as slide:
        return warp_slide(slide, section.transform, tissue, corner_mm, pixel_mm, size)


def section_places(transform: SectionTransform, corner_mm: Array, pixel_mm: float, size: tuple[int, int]) -> Array:
    """`plane_to_section` over a regular grid, where OpenCV is many times faster."""
    field = transform.field
    step = pixel_mm / field.spacing
    pixel_to_node = np.column_stack([np.eye(2) * step, (corner_mm - field.origin) / field.spacing])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    shifts_px = (field.shifts @ transform.affine[:2, :2].T).astype(np.float32)
    places: Array = cv2.warpAffine(shifts_px, pixel_to_node, size, flags=flags)
    # As complex numbers, since NumPy is slow to broadcast over an axis of two.
    corner, across, down = np.array([apply_affine(transform.affine, corner_mm), *transform.affine[:2, :2].T]) @ [1, 1j]
    pairs = places.view(np.complex64)[..., 0]
    pairs += (corner + across * pixel_mm * np.arange(size[0])).astype(np.complex64)
    pairs += (down * pixel_mm * np.arange(size[1])).astype(np.complex64)[:, None]
    return places


def painted(region: Region, corner_mm: Array, pixel_mm: float, size: tuple[int, int]) -> Array:
    """1 on a region and 0 elsewhere: quicker than `mask_of`, but up to half a pixel generous."""
    canvas = np.zeros(size[::-1], np.uint8)
    rings = [(shapely.get_coordinates(ring) - corner_mm) / pixel_mm for ring in shapely.get_rings(parts_of(region))]
    cv2.fillPoly(canvas, [np.rint(ring * 16).astype(np.int32) for ring in rings], 1, shift=4)
    return canvas
