"""What pairs of outlines say about the maps between them."""

import numpy as np
import shapely
import torch
from torch import Tensor

from prosregnet.geometry.outlines import trace
from prosregnet.histology.inputs.preparation import Square
from prosregnet.histology.methods.fitting.belief import Belief
from prosregnet.networks.histology.deformation import modes

_POINTS = 96
_OUTLIER_RATIO = 2.0


def outline_of(square: Square) -> Tensor:
    """Rows of a point, its outward normal, and 1 if it is on a real edge."""
    points, normals = trace(square.gland, _POINTS)
    # A gland in several pieces can give a point more or less.
    chosen = np.rint(np.linspace(0, len(points) - 1, _POINTS)).astype(int)
    table = np.column_stack([points, normals, ~shapely.contains_xy(square.torn, *points.T)])
    return torch.from_numpy(table[chosen]).float()


class OutlineTerm:
    """Pulls each outline onto the other along the section's normals, so that points are free to slide."""

    def __init__(self, mri: Tensor, section: Tensor) -> None:
        self._points, self._modes, self._section = mri[..., :2], modes(mri[..., :2]), section
        # Facing ways count too, so that the two walls of a notch are not confused.
        facing_costs = 0.01 * (1 - mri[..., 2:4] @ section[..., 2:4].mT)
        self._fixed_costs = facing_costs + section[..., :2].square().sum(dim=2)[:, None]
        self._batch = torch.arange(len(mri), device=mri.device)[:, None]

    def belief(self, codes: Tensor, tolerance: float) -> Belief:
        """When the outlines are matched as `codes` place them, and taken to differ by `tolerance`."""
        on_mri, targets, gaps = self._matches(codes)
        # Tags of tissue and tears are outliers, which a heavy tail lets go.
        weights = targets[..., 4] / (tolerance**2 + (gaps / _OUTLIER_RATIO).square()) / 2
        shifts = targets[..., :2] - self._points[self._batch, on_mri]
        return Belief.of_shifts_along(targets[..., 2:4], self._modes[self._batch, on_mri], shifts, weights)

    def misfit(self, codes: Tensor) -> Tensor:
        """The mean squared gap that is left between the outlines."""
        _, targets, gaps = self._matches(codes)
        return (gaps.square() * targets[..., 4]).sum(dim=1) / targets[..., 4].sum(dim=1).clamp_min(1)

    def _matches(self, codes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        placed = self._points + self._modes @ codes
        costs = self._fixed_costs.baddbmm(placed, self._section[..., :2].mT, alpha=-2)
        costs += placed.square().sum(dim=2, keepdim=True)
        each = torch.arange(_POINTS, device=codes.device).expand(len(codes), -1)
        on_mri = torch.cat([each, costs.min(dim=1).indices], dim=1)
        targets = self._section[self._batch, torch.cat([costs.min(dim=2).indices, each], dim=1)]
        return on_mri, targets, (targets[..., :2] - placed[self._batch, on_mri]).norm(dim=-1)
