"""A slide as matching sees it: one channel that is high where there is stain, whatever the stain."""

import copy
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from prosregnet.geometry.affine import Array, Mask, affine_from, apply_affine, resized_to_original
from prosregnet.geometry.outlines import Region, mask_of, region_of
from prosregnet.io.slides.slide import Rgb, Slide
from prosregnet.restain.matching.features import local_contrast
from prosregnet.tissue.lighting import Lighting
from prosregnet.tissue.pieces import find_pieces, numbered_pieces
from prosregnet.tissue.shapes import reduced

_OVERVIEW_SIDE = 2048
_MAX_TISSUE_POINTS = 20_000


class SlideView:
    """Coarse reads come from an overview kept in memory, and fine ones from the slide's tiles."""

    def __init__(self, slide: Slide) -> None:
        self.slide = slide
        overview = slide.thumbnail(_OVERVIEW_SIDE)
        small = reduced(overview, 768)
        self._lighting = Lighting.of(small)
        pieces = find_pieces(small, self._lighting)
        self.map_to_slide = resized_to_original(pieces.shape[::-1], slide.size)
        self._set_pieces(pieces)
        self._glass, self._typical = self._shades(small)
        self._whole = self
        self._levels = self._overview_pyramid(overview)

    @property
    def _pyramid(self) -> list[tuple[Array, Array]]:
        if not self._levels:
            self._levels += self._whole._overview_pyramid(self.slide.thumbnail(_OVERVIEW_SIDE))
        return self._levels

    def forget_overview(self) -> None:
        """For this view and its parts. It is read again if it is needed."""
        self._levels.clear()

    def _set_pieces(self, pieces: Array) -> None:
        self.pieces = pieces
        """Numbers the pieces of tissue on a small map of the slide."""
        self.region: Mask = pieces > 0
        self.area = int(self.region.sum())
        """In pixels of that map."""
        stride = int(np.sqrt(self.area / _MAX_TISSUE_POINTS)) + 1
        self.tissue_points = apply_affine(
            self.map_to_slide, stride * np.argwhere(self.region[::stride, ::stride])[:, ::-1]
        )
        self.tissue_spacing = stride * float(self.map_to_slide[0, 0])
        self.is_blank = self.area < 16
        self.extent = self._hull_side()
        """The side, in level-0 pixels, of a square as large as the tissue's convex hull."""
        self.__dict__.pop("outline", None)

    def only(self, region: Mask) -> Self:
        """The same slide, with nothing but this part of its map counted as tissue."""
        part = copy.copy(self)
        part._set_pieces(numbered_pieces(region & self.region))
        return part

    def within(self, outline: Region) -> Self:
        return self.only(mask_of(outline, (self.region.shape[1], self.region.shape[0]), self.map_to_slide))

    def largest_pieces(self, count: int, least_area: float) -> list[Self]:
        areas = np.bincount(self.pieces.ravel())[1 : count + 1]
        return [self.only(self.pieces == index + 1) for index in np.flatnonzero(areas >= max(least_area, 16))]

    def pieces_on(self, other: "SlideView", other_to_self: Array) -> Array:
        """This slide's numbered pieces, laid on the other's map by an affine between level-0 pixels."""
        matrix = np.linalg.inv(self.map_to_slide) @ other_to_self @ other.map_to_slide
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        laid: Array = cv2.warpAffine(self.pieces.astype(np.uint16), matrix[:2], other.pieces.shape[::-1], flags=flags)
        return laid

    @cached_property
    def outline(self) -> Region:
        """Of the tissue with a small margin, in level-0 pixels."""
        grown = cv2.dilate(self.region.view(np.uint8), np.ones((3, 3), np.uint8))
        return region_of(grown, self.map_to_slide).simplify(self.map_to_slide[0, 0] / 2)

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

    def cover_at(self, points: Array) -> Array:
        """From 0 on glass to 1 on tissue, at a (height, width, 2) grid of level-0 points."""
        index = cv2.transform(points, np.linalg.inv(self.map_to_slide)[:2]).astype(np.float32)
        cover: Array = cv2.remap(self.region.astype(np.float32), index, None, cv2.INTER_LINEAR)
        return cover

    def contrast(self, extent_px: float, max_side: int = 2048, sigma: float = 1.0) -> tuple[Array, Array]:
        """The tissue's local contrast where its `extent` is so many pixels, and the matrix from there to level 0."""
        low, high = self.bounds(margin=0.08 * self.extent)
        downsample = max(self.extent / extent_px, (high - low).max() / max_side)
        size = np.ceil((high - low) / downsample).astype(int).tolist()
        to_slide = affine_from(downsample * np.eye(2), low + downsample / 2)
        sharp_enough = [level for level in self._pyramid if level[1][0, 0] * downsample >= 1.5]
        source, to_source = (sharp_enough or self._pyramid[:1])[-1]
        smoothed = cv2.GaussianBlur(source, (0, 0), max(0.01, 0.35 * to_source[0, 0] * downsample))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        picture = cv2.warpAffine(
            smoothed, (to_source @ to_slide)[:2], size, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        to_map = np.linalg.inv(self.map_to_slide) @ to_slide
        cover = cv2.warpAffine(self.region.astype(np.float32), to_map[:2], size, flags=flags)
        return local_contrast(picture, sigma) * cv2.dilate(cover, np.ones((5, 5), np.uint8)), to_slide

    def piece_at(self, points: Array) -> Array:
        """The number of the piece under each point, or 0."""
        index = np.rint(apply_affine(np.linalg.inv(self.map_to_slide), points)).astype(int)
        x, y = np.moveaxis(np.clip(index, 0, np.subtract(self.pieces.shape[::-1], 1)), -1, 0)
        numbers: Array = self.pieces[y, x] * self.contains(points)
        return numbers

    def has_tissue_at(self, points: Array) -> Mask:
        return self.piece_at(points) > 0

    def contains(self, points: Array) -> Mask:
        return np.asarray(((points >= -0.5) & (points <= np.subtract(self.slide.size, 0.5))).all(axis=-1))

    def bounds(self, margin: float) -> tuple[Array, Array]:
        low = np.maximum(self.tissue_points.min(axis=0) - margin, -0.5)
        return low, np.minimum(self.tissue_points.max(axis=0) + margin, np.subtract(self.slide.size, 0.5))

    def _shades(self, rgb: Rgb) -> tuple[float, float]:
        """The density of the glass, and how much denser typical tissue is."""
        if self.is_blank:
            return 0.0, 50.0
        density = self._lighting.density(rgb)
        region = cv2.resize(self.region.view(np.uint8), density.shape[::-1], interpolation=cv2.INTER_NEAREST)
        glass = float(np.percentile(density[cv2.dilate(region, np.ones((9, 9), np.uint8)) > 0], 1))
        return glass, max(float(np.percentile(density[region > 0], 60)) - glass, 10.0)

    def _density_of(self, rgb: Rgb) -> Array:
        """Compressed, so that a pale counterstain shows its lumens beside a strong marker, as H&E does."""
        above_glass = np.maximum(self._lighting.density(rgb) - self._glass, 0)
        density: Array = 2 * self._typical * above_glass / (above_glass + self._typical)
        return density

    def _hull_side(self) -> float:
        if self.is_blank:
            return float(max(self.slide.size))
        area = cv2.contourArea(cv2.convexHull(self.tissue_points.astype(np.float32)))
        return float(max(np.sqrt(area), 0.1 * np.ptp(self.tissue_points, axis=0).max()))

    def _overview_pyramid(self, overview: Rgb) -> list[tuple[Array, Array]]:
        """Pictures with their matrices from level 0. A small piece of tissue is read again, closer."""
        to_picture = resized_to_original(self.slide.size, overview.shape[1::-1])
        if not self.is_blank and to_picture[0, 0] < 1:
            low, high = self.bounds(margin=0.3 * self.extent)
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
