"""What the likeness of textures says about the maps between pairs of squares."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

from prosregnet.geometry.square import GLAND_HALF_WIDTH
from prosregnet.histology.methods.fitting.appearance import CELLS
from prosregnet.histology.methods.fitting.belief import Belief
from prosregnet.networks.histology.deformation import modes
from prosregnet.networks.histology.matcher import broad_and_fine
from prosregnet.networks.histology.warps import square_points

# How far from where the map puts it a cell looks for its match.
_REACH = 0.07
# Neighbouring cells share their features, so each is much less than one observation.
_CELL_WEIGHT = 0.28


@cache
def cell_centres(device: torch.device) -> Tensor:
    return square_points(CELLS).to(device)


@cache
def _cells_of_box(device: torch.device) -> Tensor:
    return (square_points(CELLS).abs().amax(dim=1) < GLAND_HALF_WIDTH + 1 / CELLS).nonzero()[:, 0].to(device)


def cells_at(maps: Tensor, places: Tensor) -> Tensor:
    """(n, CELLS², channels) maps read at (n, m, 2) places of their squares, as (n, m, channels)."""
    return functional.grid_sample(maps.mT.unflatten(2, (CELLS, CELLS)), places[:, None], align_corners=False)[
        :, :, 0
    ].mT


def correlation(first: Tensor, second: Tensor) -> Tensor:
    """Of each pair of (n, m, channels) maps, taken as wholes."""
    products, *squares = (
        (one * other).sum(dim=(1, 2)) for one, other in ((first, second), (first,) * 2, (second,) * 2)
    )
    return products / (squares[0] * squares[1]).sqrt().clamp_min(1e-8)


class TextureTerm:
    """Draws each cell of the MRI towards the nearby cells of the section that look like it."""

    def __init__(self, mri: Tensor, section: Tensor, cover: Tensor) -> None:
        """`mri` and `section` are the matcher's descriptors, and `cover` is how much each cell of the MRI counts."""
        cells, used = cell_centres(mri.device), _cells_of_box(mri.device)
        self._steps, self._cells, self._cover = cells[:CELLS, 0], cells[used], cover[:, used]
        self._mri, self._section, self._modes = mri[:, used], section, modes(self._cells)
        self._odds = (self._mri @ section.mT).clamp_(-20, 20).exp_().unflatten(2, (CELLS, CELLS))

    def belief(self, codes: Tensor) -> Belief:
        shifts = self._modes @ codes
        pulls = self._pulls(self._cells + shifts)
        return Belief.of_shifts(self._modes, shifts + pulls, self._cover * _CELL_WEIGHT / _REACH**2)

    def likeness(self, codes: Tensor) -> Tensor:
        """(n, 2): how broad and fine textures correlate where the codes put them; 0 for a pair without pictures."""
        matched = cells_at(self._section, self._cells + self._modes @ codes)
        parts = zip(broad_and_fine(self._mri * self._cover[..., None]), broad_and_fine(matched), strict=True)
        return torch.stack([correlation(*each) for each in parts], 1)

    def _pulls(self, places: Tensor) -> Tensor:
        """The way from each place to the mean of its matches nearby."""
        near = (-0.5 * ((self._steps - places[..., None]) / _REACH).square()).clamp_min(-25).softmax(dim=-1)
        moments = torch.stack([near, near * self._steps], dim=-1)
        sums = moments[:, :, 1].mT @ self._odds @ moments[:, :, 0]
        pulls: Tensor = torch.stack([sums[..., 0, 1], sums[..., 1, 0]], dim=-1) / sums[..., 0, :1] - near @ self._steps
        return pulls
