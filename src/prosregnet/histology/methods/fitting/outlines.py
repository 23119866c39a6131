"""What pairs of outlines say about the maps between them."""

import numpy as np
import shapely

from prosregnet.geometry.affine import Array
from prosregnet.geometry.outlines import trace
from prosregnet.histology.inputs.preparation import Square
from prosregnet.histology.methods.fitting.belief import Belief
from prosregnet.networks.arrays import DeviceArray, device_of, library_of, sent, transposed
from prosregnet.networks.histology.deformation import modes

_POINTS = 96
_OUTLIER_RATIO = 2.0


def outline_of(square: Square) -> Array:
    """Rows of a point, its outward normal, and 1 if it is on a real edge."""
    points, normals = trace(square.gland, _POINTS)
    # A gland in several pieces can give a point more or less.
    chosen = np.rint(np.linspace(0, len(points) - 1, _POINTS)).astype(int)
    table: Array = np.column_stack([points, normals, ~shapely.contains_xy(square.torn, *points.T)])[chosen]
    return table.astype(np.float32)


class OutlineTerm:
    """Pulls each outline onto the other along the section's normals, so that points are free to slide."""

    def __init__(self, mri: DeviceArray, section: DeviceArray) -> None:
        self._points, self._modes, self._section = mri[..., :2], modes(mri[..., :2]), section
        # Facing ways count too, so that the two walls of a notch are not confused.
        facing_costs = 0.01 * (1 - mri[..., 2:4] @ transposed(section[..., 2:4]))
        self._fixed_costs = facing_costs + _squared(section[..., :2])[:, None]
        self._batch, self._each = (sent(each, device_of(mri), int) for each in np.indices((len(mri), _POINTS)))

    def belief(self, codes: DeviceArray, tolerance: float) -> Belief:
        """When the outlines are matched as `codes` place them, and taken to differ by `tolerance`."""
        on_mri, targets, squared_gaps = self._matches(codes)
        # Tags of tissue and tears are outliers, which a heavy tail lets go.
        weights = targets[..., 4] / (tolerance**2 + squared_gaps / _OUTLIER_RATIO**2) / 2
        shifts = targets[..., :2] - self._points[on_mri]
        return Belief.of_shifts_along(targets[..., 2:4], self._modes[on_mri], shifts, weights)

    def misfit(self, codes: DeviceArray) -> DeviceArray:
        """The mean squared gap that is left between the outlines."""
        _, targets, squared_gaps = self._matches(codes)
        return (squared_gaps * targets[..., 4]).sum(axis=1) / targets[..., 4].sum(axis=1).clip(min=1)

    def _matches(self, codes: DeviceArray) -> tuple[tuple[DeviceArray, DeviceArray], DeviceArray, DeviceArray]:
        xp, placed, batch = library_of(codes), self._points + self._modes @ codes, self._batch[:, :1]
        costs = -2 * placed @ transposed(self._section[..., :2])
        costs += self._fixed_costs
        costs += _squared(placed)[..., None]
        on_mri = batch, xp.concatenate([self._each, costs.argmin(axis=1)], axis=1)
        targets = self._section[batch, xp.concatenate([costs.argmin(axis=2), self._each], axis=1)]
        return on_mri, targets, _squared(targets[..., :2] - placed[on_mri])


def _squared(vectors: DeviceArray) -> DeviceArray:
    return vectors[..., 0] ** 2 + vectors[..., 1] ** 2
