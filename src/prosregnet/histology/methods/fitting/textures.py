"""What the likeness of textures says about the maps between pairs of squares."""

from functools import cache

import numpy as np

from prosregnet.geometry.square import GLAND_HALF_WIDTH, square_centres
from prosregnet.histology.methods.fitting.appearance import CELLS
from prosregnet.histology.methods.fitting.belief import Belief
from prosregnet.networks.arrays import (
    DeviceArray,
    device_of,
    library_of,
    sent,
    transposed,
    whole_numbers,
    zeros_beside,
)
from prosregnet.networks.histology.deformation import modes
from prosregnet.networks.histology.matcher import broad_and_fine

# How far from where the map puts it a cell looks for its match.
_REACH = 0.07
# Neighbouring cells share their features, so each is much less than one observation.
_CELL_WEIGHT = 0.28


@cache
def cell_centres(device: str) -> DeviceArray:
    return sent(square_centres(CELLS), device)


@cache
def cell_modes(device: str) -> DeviceArray:
    return modes(cell_centres(device))


@cache
def _cells_of_box(device: str) -> DeviceArray:
    return sent(np.flatnonzero(np.abs(square_centres(CELLS)).max(axis=1) < GLAND_HALF_WIDTH + 1 / CELLS), device, int)


def cells_at(maps: DeviceArray, places: DeviceArray) -> DeviceArray:
    """(n, CELLS², channels) maps read at (n, m, 2) places of their squares, as (n, m, channels). They are 0 beyond."""
    xp, (count, _, channels), side = library_of(maps), maps.shape, CELLS + 3
    padded = zeros_beside(maps, count, side, side, channels)
    padded[:, 1:-2, 1:-2] = maps.reshape(count, CELLS, CELLS, channels)
    on_padded = (places * (CELLS / 2) + (CELLS + 1) / 2).clip(0, CELLS + 1)
    cells, (right, down) = whole_numbers(on_padded), xp.moveaxis(on_padded % 1, 2, 0)
    first = (sent(np.arange(count)[:, None], device_of(maps), int) * side + cells[..., 1]) * side + cells[..., 0]
    corners = padded.reshape(-1, channels)[xp.stack([first, first + 1, first + side, first + side + 1], axis=2)]
    shares = xp.stack([(1 - right) * (1 - down), right * (1 - down), (1 - right) * down, right * down], axis=2)
    return (shares[:, :, None] @ corners)[:, :, 0]


def correlation(first: DeviceArray, second: DeviceArray) -> DeviceArray:
    """Of each pair of (n, m, channels) maps, taken as wholes."""
    first, second = first.reshape(len(first), 1, -1), second.reshape(len(second), 1, -1)
    products, *squares = (
        (one @ transposed(other))[:, 0, 0] for one, other in ((first, second), (first,) * 2, (second,) * 2)
    )
    return products / ((squares[0] * squares[1]) ** 0.5).clip(min=1e-8)


class TextureTerm:
    """Draws each cell of the MRI towards the nearby cells of the section that look like it."""

    def __init__(self, mri: DeviceArray, section: DeviceArray, cover: DeviceArray) -> None:
        """`mri` and `section` are the matcher's descriptors, and `cover` is how much each cell of the MRI counts."""
        device, self._xp = device_of(mri), library_of(mri)
        cells, used = cell_centres(device), _cells_of_box(device)
        self._steps, self._cells, self._cover = cells[:CELLS, 0], cells[used], cover[:, used]
        self._mri, self._section, self._modes = mri[:, used], section, cell_modes(device)[used]
        odds = self._mri @ transposed(section)
        self._xp.exp(self._xp.clip(odds, -20, 20, out=odds), out=odds)
        self._odds = odds.reshape(len(mri), -1, CELLS, CELLS)

    def belief(self, codes: DeviceArray) -> Belief:
        shifts = self._modes @ codes
        pulls = self._pulls(self._cells + shifts)
        return Belief.of_shifts(self._modes, shifts + pulls, self._cover * (_CELL_WEIGHT / _REACH**2))

    def likeness(self, codes: DeviceArray) -> list[DeviceArray]:
        """How broad and fine textures correlate where the codes put them; 0 for a pair without pictures."""
        matched = cells_at(self._section, self._cells + self._modes @ codes)
        parts = zip(broad_and_fine(self._mri * self._cover[..., None]), broad_and_fine(matched), strict=True)
        return [correlation(*each) for each in parts]

    def _pulls(self, places: DeviceArray) -> DeviceArray:
        """The way from each place to the mean of its matches nearby."""
        xp = self._xp
        near = xp.exp(((self._steps - places[..., None]) ** 2 * (-0.5 / _REACH**2)).clip(min=-25))
        near /= near @ xp.ones_like(self._steps[:, None])
        moments = xp.stack([near, near * self._steps], axis=3)
        sums = moments[:, :, 1] @ self._odds @ transposed(moments[:, :, 0])
        return xp.stack([sums[..., 0, 1], sums[..., 1, 0]], axis=-1) / sums[..., 0, :1] - near @ self._steps
