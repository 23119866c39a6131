"""A section, or the MRI on a plane, along rays from its centre: few numbers, so that many planes can be tried."""

from typing import NamedTuple

import cv2
import numpy as np
import scipy
import shapely

from prosregnet.geometry.affine import Array, affine_from, apply_affine, resized_to_original
from prosregnet.geometry.outlines import mask_of
from prosregnet.geometry.slant import Slant
from prosregnet.histology.inputs.gland_outline import outline_to_fit
from prosregnet.histology.inputs.mri import MriInputs
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.inputs.sections import SectionInputs

RAYS = 36
_DIRECTIONS = np.stack([each(np.arange(RAYS) * 2 * np.pi / RAYS) for each in (np.cos, np.sin)], axis=-1)
_RINGS = np.array([0.15, 0.32, 0.48, 0.62, 0.75, 0.86])
_RAY_STEPS = 18
_SECTION_SIDE = 96
# Of the gland's radius: detail that bending displaces, and shading such as a coil's.
_FINE, _BROAD = 0.06, 0.5
_MOST_POINTS = 6000


class Profiles(NamedTuple):
    radii: Array
    """(..., RAYS), in millimetres or in a section's pixels."""
    shades: Array
    """(..., RAYS, rings), of length 1 about a mean of 0. All 0 for a section without a picture."""


class GlandProfiler:
    def __init__(self, mri: MriInputs) -> None:
        stack, gland = mri.stack, mri.stack.view(mri.gland)
        spans = (np.flatnonzero(gland.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1)))
        box = tuple(slice(max(each[0] - 1, 0), each[-1] + 2) for each in spans)
        first, second = (stack.plane(box[0].start + each).plane_to_lps for each in (0, 1))
        steps = np.column_stack([second[:3, 3] - first[:3, 3], *(first[:3, :2] * stack.pixel_mm).T[::-1]])
        self._index_to_lps = affine_from(steps, first[:3, 3] + steps[:, 1:] @ [box[1].start, box[2].start])
        inside = np.argwhere(gland[box])
        self._points_lps = apply_affine(self._index_to_lps, inside[:: len(inside) // _MOST_POINTS + 1])
        self._thickness_mm = stack.thickness_mm
        self.centre_lps: Array = self._points_lps.mean(axis=0)
        self._reach_mm = np.linalg.norm(self._points_lps - self.centre_lps, axis=1).max() + 2
        radius_px = np.sqrt(gland[box].sum(axis=(1, 2)).max() / np.pi)
        layers = [
            _softened(shades.astype(np.float32), cover.astype(np.float32), radius_px)
            for shades, cover in zip(stack.view(mri.t2.array)[box], gland[box], strict=True)
        ]
        self._shades, self._cover = (np.pad(each, 1) for each in np.stack(layers, axis=1))

    def span_mm(self, slant: Slant) -> tuple[float, float]:
        """The heights between which there is gland."""
        heights_mm = self._points_lps @ slant.normal_lps
        return heights_mm.min() - self._thickness_mm / 2, heights_mm.max() + self._thickness_mm / 2

    def on(self, slant: Slant, heights_mm: Array) -> Profiles:
        on_planes = self._points_lps @ slant.axes
        bins = np.rint(on_planes[:, 2] - (lowest := on_planes[:, 2].min())).astype(int)
        sums = [np.bincount(bins, each) for each in (*on_planes.T[:2], None)]
        x, y, count = scipy.ndimage.gaussian_filter1d(np.array(sums, float), max(1, self._thickness_mm / 2.5))
        centres = [np.interp(heights_mm - lowest, np.arange(len(count)), each / (count + 1e-9)) for each in (x, y)]
        to_index = np.linalg.inv(self._index_to_lps) @ affine_from(slant.axes)
        starts = apply_affine(to_index, np.column_stack([*centres, heights_mm]))
        radii, shades = _along_rays(self._cover, self._shades, starts, _DIRECTIONS @ to_index[:3, :2].T, self._reach_mm)
        return Profiles(radii, _standardised(shades))


def profile_of(section: SectionInputs, orientation: Orientation) -> Profiles:
    gland, torn = outline_to_fit(section.gland, section.excluded)
    centre = np.array(gland.centroid.coords[0])
    reach = 1.05 * np.linalg.norm(shapely.get_coordinates(gland) - centre, axis=1).max()
    pixel, size = 2 * reach / _SECTION_SIDE, (_SECTION_SIDE, _SECTION_SIDE)
    to_section = affine_from(pixel * np.eye(2), centre - reach)
    cover = mask_of(gland, size, to_section).astype(np.float32)
    shades = np.zeros_like(cover)
    if section.thumbnail is not None:
        small_size = np.minimum(np.ceil(np.divide(section.size, pixel)), 1024).astype(int).tolist()
        green = cv2.resize(section.thumbnail[..., 1], small_size, interpolation=cv2.INTER_AREA)
        to_square = np.linalg.inv(to_section) @ resized_to_original(small_size, section.size)
        shades = cv2.warpAffine(green, to_square[:2], size).astype(np.float32)
    radius_px = np.sqrt(cover.sum() / np.pi)
    shades = _softened(shades, cover * ~mask_of(torn, size, to_section), radius_px)[0]
    directions = (_DIRECTIONS @ orientation.section_to_upright[:2, :2])[:, ::-1]
    start = np.full((1, 2), _SECTION_SIDE / 2)
    cover, shades = (np.pad(each, 1) for each in (_blurred(cover, _FINE * radius_px), shades))
    radii, rings = _along_rays(cover, shades, start, directions, _SECTION_SIDE / 2)
    return Profiles(radii[0] * pixel, _standardised(rings)[0])


def _softened(shades: Array, cover: Array, radius_px: float) -> tuple[Array, Array]:
    """The shades within the gland at the scale of its zones and nodules, and its cover with a soft edge."""
    soft_cover = _blurred(cover, _FINE * radius_px)
    fine = _blurred(shades * cover, _FINE * radius_px) / (soft_cover + 1e-3)
    broad = _blurred(shades * cover, _BROAD * radius_px) / (_blurred(cover, _BROAD * radius_px) + 1e-3)
    return (fine - broad) / (broad + 1e-3) * (soft_cover > 0.05), soft_cover


def _blurred(values: Array, reach_px: float) -> Array:
    size = (int(2.45 * reach_px) | 1,) * 2
    return np.asarray(cv2.blur(cv2.blur(values, size), size))


def _along_rays(cover: Array, shades: Array, starts: Array, directions: Array, reach: float) -> tuple[Array, Array]:
    """`cover` and `shades` have a border of zeros, which `starts` do not count."""

    def read(values: Array, distances: Array) -> Array:
        places = 1 + starts.T[:, :, None, None] + directions.T[:, None, :, None] * distances
        return np.asarray(scipy.ndimage.map_coordinates(values, places, order=1))

    step = reach / _RAY_STEPS
    radii = read(cover, step * (np.arange(_RAY_STEPS) + 0.5)).sum(axis=-1) * step
    return radii, read(shades, radii[..., None] * _RINGS)


def _standardised(shades: Array) -> Array:
    # The outer rings stand for more tissue.
    centred = (shades - np.average(shades.mean(axis=1), -1, _RINGS)[:, None, None]) * np.sqrt(_RINGS)
    return np.asarray(centred / (np.linalg.norm(centred, axis=(1, 2), keepdims=True) + 1e-6))
