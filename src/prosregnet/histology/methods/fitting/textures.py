"""What the likeness of textures says about the maps between pairs of squares."""

import torch
from torch import Tensor
from torch.nn import functional

from prosregnet.histology.methods.fitting.appearance import CELLS
from prosregnet.histology.methods.fitting.evidence import Evidence
from prosregnet.networks.histology.deformation import modes
from prosregnet.networks.histology.matcher import broad_and_fine
from prosregnet.networks.histology.warps import square_points

# How far from where the map puts it a cell looks for its match.
_REACH = 0.07
# Neighbouring cells share their features, so each is much less than one observation.
_CELL_WEIGHT = 0.28


class TextureTerm:
    """Draws each cell of the MRI towards the nearby cells of the section that look like it."""

    def __init__(self, mri: Tensor, section: Tensor, cover: Tensor) -> None:
        """`mri` and `section` are the matcher's descriptors, and `cover` is how much each cell of the MRI counts."""
        cells = square_points(CELLS)
        used = cover.amax(dim=0) > 0
        self._steps, self._cells, self._cover = cells[:CELLS, 0], cells[used], cover[:, used]
        self._mri, self._section, self._modes = mri[:, used], section, modes(self._cells)
        self._odds = (self._mri @ section.mT).clamp_(-20, 20).exp_().unflatten(2, (CELLS, CELLS))

    def evidence(self, codes: Tensor) -> Evidence:
        shifts = self._modes @ codes
        pulls = self._pulls(self._cells + shifts)
        return Evidence.of_shifts(self._modes, shifts + pulls, self._cover * _CELL_WEIGHT / _REACH**2)

    def likeness(self, codes: Tensor) -> Tensor:
        """(n, 2): how broad and fine textures correlate where the codes put them; 0 for a pair without pictures."""
        places = (self._cells + self._modes @ codes)[:, None]
        maps = self._section.mT.unflatten(2, (CELLS, CELLS))
        matched = functional.grid_sample(maps, places, align_corners=False)[:, :, 0].mT
        parts = zip(broad_and_fine(self._mri * self._cover[..., None]), broad_and_fine(matched), strict=True)
        return torch.stack([functional.cosine_similarity(one.flatten(1), other.flatten(1)) for one, other in parts], 1)

    def _pulls(self, places: Tensor) -> Tensor:
        """The way from each place to the mean of its matches nearby."""
        near = (-0.5 * ((self._steps - places[..., None]) / _REACH).square()).clamp_min(-25).softmax(dim=-1)
        moments = torch.stack([near, near * self._steps], dim=-1)
        sums = moments[:, :, 1].mT @ self._odds @ moments[:, :, 0]
        pulls: Tensor = torch.stack([sums[..., 0, 1], sums[..., 1, 0]], dim=-1) / sums[..., 0, :1] - near @ self._steps
        return pulls
