"""A slide as matching sees it: one channel that is high where there is stain, whatever the stain."""

import copy
from typing import Self

import cv2
import numpy as np

from prosregnet.geometry.affine import Array, Mask, affine_from, apply_affine, resized_to_original
from prosregnet.io.slides.slide import Rgb, Slide
from prosregnet.tissue.finding import find_tissue

_OVERVIEW_SIDE = 2048
_REGION_SIDE = 256
_LEAST_COPY_SHARE = 0.5
# Haematoxylin, which nearly every stain shares, absorbs red most of all.
_BRIGHTFIELD_WEIGHTS = np.array([[0.5, 0.35, 0.15]], np.float32)
_FLUORESCENCE_WEIGHTS = np.full((1, 3), 0.6, np.float32)


class SlideView:
    """Coarse reads come from an overview kept in memory, and fine ones from the slide's tiles."""

    def __init__(self, slide: Slide) -> None:
        self.slide = slide
        overview = slide.thumbnail(_OVERVIEW_SIDE)
        small = _reduced(overview, 768)
        self._on_black, self.is_fluorescent = _ground_and_lighting(small)
        self._set_region(_tissue_region(small, self._density_of(small)))
        self._pyramid = self._overview_pyramid(overview)

    def _set_region(self, region: Mask) -> None:
        self._region = region
        self._region_to_slide = resized_to_original(self._region.shape[::-1], self.slide.size)
        self.tissue_points = apply_affine(self._region_to_slide, np.argwhere(self._region)[:, ::-1])
        self.tissue_spacing = float(self._region_to_slide[0, 0])
        self.is_blank = len(self.tissue_points) < 16
        self.extent = self._hull_side()
        """The side, in level-0 pixels, of a square as large as the tissue's convex hull."""

    def spare_piece(self, is_covered: Mask) -> Self | None:
        """A view of the largest piece left when those `tissue_points` are taken away, if it could be a second copy."""
        rest = self._region.astype(np.uint8)
        rest[self._region] = ~is_covered
        _, pieces, stats, _ = cv2.connectedComponentsWithStats(
            cv2.morphologyEx(rest, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
        )
        areas = stats[1:, cv2.CC_STAT_AREA]
        if not len(areas) or areas.max() < _LEAST_COPY_SHARE * is_covered.sum():
            return None
        piece = copy.copy(self)
        piece._set_region(pieces == areas.argmax() + 1)
        return piece

    def density_at(self, points: Array, downsample: float) -> Array:
        """At a (height, width, 2) grid of level-0 points that lie `downsample` apart."""
        sharp_enough = [level for level in self._pyramid if level[1][0, 0] * downsample >= 0.9]
        if not sharp_enough and self._pyramid[0][1][0, 0] < 1:
            clamped = np.clip(points, 0, np.subtract(self.slide.size, 1))
            return self._density_of(self.slide.sample(clamped, downsample))
        picture, to_picture = (sharp_enough or self._pyramid[:1])[-1]
        index = cv2.transform(points, to_picture[:2]).astype(np.float32)
        density: Array = cv2.remap(picture, index, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return density

    def picture(self, extent_px: float, max_side: int = 2048) -> tuple[Array, Array]:
        """The tissue at a size where its `extent` is so many pixels, and the matrix from there to level 0."""
        low, high = self._bounds(margin=0.08 * self.extent)
        downsample = max(self.extent / extent_px, (high - low).max() / max_side)
        size = np.ceil((high - low) / downsample).astype(int)
        to_slide = affine_from(downsample * np.eye(2), low + downsample / 2)
        sharp_enough = [level for level in self._pyramid if level[1][0, 0] * downsample >= 1.5]
        source, to_source = (sharp_enough or self._pyramid[:1])[-1]
        smoothed = cv2.GaussianBlur(source, (0, 0), max(0.01, 0.35 * to_source[0, 0] * downsample))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        matrix = (to_source @ to_slide)[:2]
        return cv2.warpAffine(smoothed, matrix, size.tolist(), flags=flags, borderMode=cv2.BORDER_REPLICATE), to_slide

    def has_tissue_at(self, points: Array) -> Mask:
        index = np.rint(apply_affine(np.linalg.inv(self._region_to_slide), points)).astype(int)
        x, y = np.moveaxis(np.clip(index, 0, np.subtract(self._region.shape[::-1], 1)), -1, 0)
        found: Mask = self._region[y, x] & self.contains(points)
        return found

    def contains(self, points: Array) -> Mask:
        return np.asarray(((points >= -0.5) & (points <= np.subtract(self.slide.size, 0.5))).all(axis=-1))

    def _density_of(self, rgb: Rgb) -> Array:
        if self.is_fluorescent:
            glow: Array = cv2.transform(rgb.astype(np.float32), _FLUORESCENCE_WEIGHTS)
            return glow
        density: Array = 255 - cv2.transform(rgb.astype(np.float32), _BRIGHTFIELD_WEIGHTS)
        if self._on_black:  # Padding, or the ground of a cut-out, stands for glass.
            ground = cv2.dilate((density > 235).view(np.uint8), np.ones((3, 3), np.uint8))
            density[ground > 0] = 10
        return density

    def _hull_side(self) -> float:
        if self.is_blank:
            return float(max(self.slide.size))
        area = cv2.contourArea(cv2.convexHull(self.tissue_points.astype(np.float32)))
        return float(max(np.sqrt(area), 0.1 * np.ptp(self.tissue_points, axis=0).max()))

    def _bounds(self, margin: float) -> tuple[Array, Array]:
        low = np.maximum(self.tissue_points.min(axis=0) - margin, -0.5)
        return low, np.minimum(self.tissue_points.max(axis=0) + margin, np.subtract(self.slide.size, 0.5))

    def _overview_pyramid(self, overview: Rgb) -> list[tuple[Array, Array]]:
        """Pictures with their matrices from level 0. A small piece of tissue is read again, closer."""
        to_picture = resized_to_original(self.slide.size, overview.shape[1::-1])
        if not self.is_blank and to_picture[0, 0] < 1:
            low, high = self._bounds(margin=0.3 * self.extent)
            downsample = max(1.0, (high - low).max() / _OVERVIEW_SIDE)
            if downsample * to_picture[0, 0] < 0.5:
                corner, (width, height) = np.ceil(low), ((high - low) // downsample).astype(int).tolist()
                overview = self.slide.read_region(tuple(corner), (width, height), downsample, self.slide.background)
                to_picture = np.linalg.inv(affine_from(downsample * np.eye(2), corner + (downsample - 1) / 2))
        pyramid = [(self._density_of(overview), to_picture)]
        while min(pyramid[-1][0].shape) >= 32:
            picture, to_picture = pyramid[-1]
            pyramid.append((cv2.pyrDown(picture), affine_from(np.eye(2) / 2) @ to_picture))
        return pyramid


def _reduced(picture: Array, max_side: int) -> Array:
    size = np.maximum(np.rint(np.multiply(picture.shape[1::-1], min(1.0, max_side / max(picture.shape[:2])))), 1)
    reduced: Array = cv2.resize(picture, size.astype(int).tolist(), interpolation=cv2.INTER_AREA)
    return reduced


def _ground_and_lighting(rgb: Rgb) -> tuple[bool, bool]:
    """Whether a brightfield picture lies on black, and whether the picture is fluorescence instead."""
    brightest = np.maximum.reduce(cv2.split(rgb))
    lit = brightest > 24
    if not lit.any():
        return False, True
    has_glass = np.mean(np.minimum.reduce(cv2.split(rgb))[lit] > 200) > 0.25
    typical = np.median(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)[lit])
    if lit.mean() > 0.98:
        return False, bool(typical < 70 and not has_glass)
    hull_area = cv2.contourArea(cv2.convexHull(cv2.findNonZero(lit.view(np.uint8))))
    is_solid = lit.sum() > 0.85 * hull_area
    is_brightfield = bool(is_solid and (has_glass or typical > 125))
    return is_brightfield, not is_brightfield


def _tissue_region(rgb: Rgb, density: Array) -> Mask:
    """The tissue with its lumens closed; where cells lie apart, the area that they are spread over."""
    detail = np.abs(cv2.GaussianBlur(density, (0, 0), 1.0) - cv2.GaussianBlur(density, (0, 0), 4.0))
    textured = _closed(_reduced(detail, _REGION_SIDE) > 1.0)
    tissue = _closed(_reduced(find_tissue(rgb).astype(np.float32), _REGION_SIDE) > 0.2)
    broad = cv2.morphologyEx(textured.view(np.uint8), cv2.MORPH_OPEN, np.ones((21, 21), np.uint8)) > 0
    region: Mask = tissue | broad if broad.sum() > 1.5 * tissue.sum() else tissue
    return region if (region & textured).any() else np.zeros_like(region)


def _closed(mask: Mask) -> Mask:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11))
    closed: Mask = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, disc) > 0
    return closed
