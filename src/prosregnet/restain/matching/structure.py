"""How well two slides' structure agrees at one scale, cell by cell and for every small shift."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from prosregnet.geometry.affine import Array, Mask, pixel_centres
from prosregnet.geometry.slide_transform import SlideTransform, grid_through
from prosregnet.restain.matching.features import edge_directions, local_contrast, polarity_of
from prosregnet.restain.matching.patches import SlidePair

REACH_PX = 4
SHIFTS = pixel_centres(2 * REACH_PX + 1, 2 * REACH_PX + 1).reshape(-1, 2) - REACH_PX
_DISTANCES = np.linalg.norm(SHIFTS, axis=1)
_RIM_PX = 3
_EDGE_WEIGHT = 2.5


@dataclass(frozen=True)
class Likeness:
    """A row for each cell of tissue, and a column for each of the `SHIFTS`."""

    downsample: float
    centres: Array
    """In fixed level-0 pixels."""
    scores: Array
    """Means over the cell alone, so that cells are independent witnesses."""
    correlations: Array
    """Over the cell and its neighbours."""
    is_inner: Mask
    """Away from the tissue's outline, which is much the same in any two sections of one organ."""
    polarity: float

    @cached_property
    def significance(self) -> float:
        """By how many standard deviations the inner cells agree better where they lie than a few pixels away."""
        scores = self.scores[self.is_inner]
        if len(scores) < 4:
            return 0.0
        elsewhere = scores[:, _DISTANCES > 2.5]
        gain = scores[:, _DISTANCES <= 1.5].sum(axis=0).max() - elsewhere.mean(axis=1).sum()
        return float(gain / np.sqrt(elsewhere.var(axis=1).sum() + 1e-9))

    @property
    def agreement(self) -> float:
        """Ranks guesses on thumbnails. The outline counts a little: that of a cropped field fits in several ways."""
        weights = np.where(self.is_inner, 1.0, 0.25)
        return float((weights @ self.scores[:, _DISTANCES <= 1]).max() / np.sqrt(weights @ weights + 1))

    def is_in_place(self, cells: Mask) -> bool:
        """Whether these cells together fit well, and best with no shift to speak of."""
        by_shift = self.correlations[cells].sum(axis=0)
        return bool(_DISTANCES[by_shift.argmax()] <= 1 and by_shift.max() > 0.2 * cells.sum())


def compare(pair: SlidePair, transform: SlideTransform, downsample: float, cell: int = 0) -> Likeness:
    """The moving slide is laid on the fixed one through `transform`, and both are cut into cells."""
    cell = cell or (8 if pair.extent(transform) / downsample < 300 else 16)
    low, high = pair.shared_bounds(transform, margin=4 * downsample)
    columns, rows = np.maximum(np.ceil((high - low) / (cell * downsample)), 1).astype(int).tolist()
    size = columns * cell + 2 * REACH_PX, rows * cell + 2 * REACH_PX
    x, y = low - REACH_PX * downsample
    on_fixed, on_moving = (grid_through(to, (x, y), size, downsample) for to in (np.asarray, transform.fixed_to_moving))
    covers = pair.fixed.cover_at(on_fixed), pair.moving.cover_at(on_moving)
    fixed = _features(pair.fixed.density_at(on_fixed, downsample), covers[0])
    moving = _features(pair.moving.density_at(on_moving, downsample * transform.scale), covers[1])
    core = np.s_[..., REACH_PX:-REACH_PX, REACH_PX:-REACH_PX]
    polarity = polarity_of(fixed[0], moving[0])
    moving[0] *= polarity

    def by_cell(picture: Array) -> Array:
        return np.asarray(cv2.resize(picture[core], (columns, rows), interpolation=cv2.INTER_AREA))

    shared = covers[0] * covers[1]
    is_used = by_cell(shared) > 0.1
    inner = cv2.erode(shared, np.ones((2 * _RIM_PX + 1,) * 2, np.uint8), borderValue=(0,))
    side = cell + 2 * REACH_PX
    cells = fixed[core].reshape(3, rows, cell, columns, cell).transpose(0, 1, 3, 2, 4)[:, is_used]
    windows = sliding_window_view(moving, (side, side), (1, 2))[:, ::cell, ::cell][:, is_used]
    cross = (fft.rfft2(cells, (side, side)).conj() * fft.rfft2(windows)).sum(axis=0)
    scores = (
        fft.irfft2(cross, (side, side))[:, : 2 * REACH_PX + 1, : 2 * REACH_PX + 1].reshape(-1, len(SHIFTS)) / cell**2
    )
    volume = np.zeros((rows, columns, len(SHIFTS)), np.float32)
    volume[is_used] = scores
    powers = [_pooled(by_cell((each * each).sum(axis=0))) for each in (fixed, moving)]
    correlations = _pooled(volume)[is_used] / (np.sqrt(powers[0] * powers[1])[is_used, None] + 0.1)
    centres = low + (cell * np.argwhere(is_used)[:, ::-1] + (cell - 1) / 2) * downsample
    return Likeness(downsample, centres, scores, correlations, by_cell(inner)[is_used] > 0.9, polarity)


def _features(density: Array, cover: Array) -> Array:
    across, diagonal = edge_directions(density)
    features: Array = np.stack([local_contrast(density), _EDGE_WEIGHT * across, _EDGE_WEIGHT * diagonal])
    features *= cv2.dilate(cover, np.ones((7, 7), np.uint8))
    return features


def _pooled(by_cell: Array) -> Array:
    kernel = np.array([0.25, 0.5, 0.25], np.float32)
    pooled: Array = cv2.sepFilter2D(by_cell, -1, kernel, kernel, borderType=cv2.BORDER_CONSTANT).reshape(by_cell.shape)
    return pooled
