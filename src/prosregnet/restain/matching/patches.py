"""Patches of tissue, cut from both slides through a transform and matched."""

from dataclasses import dataclass, replace

import numpy as np

from prosregnet.geometry.affine import Array, Mask, apply_affine, pixel_centres
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.restain.matching.matchers import Matcher, match_shift
from prosregnet.restain.matching.views import SlideView

_EXPECTED_PX = 3.0
_FLAT = 0.6
"""A patch whose grey levels vary less than this shows only glass."""


@dataclass(frozen=True)
class PatchMatches:
    """A row for each patch that shows something on both slides. Lengths are in fixed level-0 pixels."""

    downsample: float
    side_px: int
    centres: Array
    offsets: Array
    """From each centre to the point that the transform would have to be given to hit its match; NaN if none."""
    angles_rad: Array
    scores: Array
    is_distinct: Mask

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def distances(self) -> Array:
        distances: Array = np.linalg.norm(self.offsets, axis=1)
        return distances

    @property
    def is_plausible(self) -> Mask:
        """Between serial sections most peaks are faint; those count if they lie where they were expected."""
        plausible: Mask = self.is_distinct | (self.distances < _EXPECTED_PX * self.downsample)
        return plausible

    def where(self, chosen: Mask) -> "PatchMatches":
        columns = ("centres", "offsets", "angles_rad", "scores", "is_distinct")
        return replace(self, **{name: getattr(self, name)[chosen] for name in columns})


@dataclass(frozen=True)
class SlidePair:
    fixed: SlideView
    moving: SlideView
    polarity: float = 1.0
    """-1 where what is dense on one slide is faint on the other."""

    def view(self, slide: str) -> SlideView:
        return self.fixed if slide == "fixed" else self.moving

    def extent(self, transform: SlideTransform) -> float:
        """Of the smaller of the two pieces of tissue, in fixed pixels."""
        return min(self.fixed.extent, self.moving.extent / transform.scale)

    def shared_bounds(self, transform: SlideTransform, margin: float) -> tuple[Array, Array]:
        """The corners of the box, in fixed pixels, that holds what both slides' tissue may cover."""
        low, high = self.fixed.bounds(margin)
        laid = apply_affine(np.linalg.inv(transform.affine), self.moving.tissue_points[::7])
        return np.clip(laid.min(axis=0) - 3 * margin, low, high), np.clip(laid.max(axis=0) + 3 * margin, low, high)

    def finest_downsample(self, transform: SlideTransform) -> float:
        """Full resolution: that of the coarser slide, in fixed pixels."""
        return max(1.0, 1 / transform.scale)

    def full_extent(self, transform: SlideTransform) -> float:
        """The `extent` in the coarser slide's pixels."""
        return self.extent(transform) / self.finest_downsample(transform)

    def downsample_for(self, transform: SlideTransform, extent_px: float) -> float:
        return max(self.extent(transform) / extent_px, self.finest_downsample(transform))

    def match(
        self,
        transform: SlideTransform,
        downsample: float,
        *,
        side_px: int,
        count: int,
        overlap: float = 0.0,
        matcher: Matcher = match_shift,
    ) -> PatchMatches:
        """Match about `count` patches spread over the shared tissue, or as many as fit with that `overlap`."""
        grid = (pixel_centres(side_px, side_px) - (side_px - 1) / 2) * downsample
        rows = []
        for centre in self._centres(transform, side_px * downsample, count, overlap):
            points = centre + grid
            fixed = self.fixed.density_at(points, downsample)
            moving = self.moving.density_at(transform.fixed_to_moving(points), downsample * transform.scale)
            if min(fixed.std(), moving.std()) < _FLAT:
                continue
            if match := matcher(fixed, self.polarity * moving):
                rows.append([*centre, *match.offset_xy * downsample, match.angle_rad, match.score, match.is_distinct])
            else:
                rows.append([*centre, np.nan, np.nan, np.nan, 0, False])
        table = np.reshape(rows, (-1, 7))
        return PatchMatches(downsample, side_px, table[:, :2], table[:, 2:4], table[:, 4], table[:, 5], table[:, 6] > 0)

    def _centres(self, transform: SlideTransform, side: float, count: int, overlap: float) -> Array:
        """The middle of the tissue in each cell of a grid, so that thin cores and fragments get patches too."""
        stride = 1 if count > 100 or len(self.fixed.tissue_points) < 10_000 else 7
        points = self.fixed.tissue_points[::stride]
        points = points[self.moving.has_tissue_at(transform.fixed_to_moving(points))]
        corners = points[:, None] + 0.4 * side * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
        on_both = self.fixed.contains(corners) & self.moving.contains(transform.fixed_to_moving(corners))
        points = points[on_both.all(axis=1)]
        if not len(points):
            return points
        spacing = max(side * (1 - overlap), float(np.sqrt(stride * len(points) / count)) * self.fixed.tissue_spacing)
        column, row = ((points - points.min(axis=0)) // spacing).astype(int).T
        _, cell, sizes = np.unique(row * (column.max() + 1) + column, return_inverse=True, return_counts=True)
        centres = np.column_stack([np.bincount(cell, points[:, axis]) for axis in (0, 1)]) / sizes[:, None]
        well_filled: Array = centres[sizes >= 0.3 * sizes.max()]
        return well_filled
