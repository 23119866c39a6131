"""The modality independent neighbourhood descriptor (MIND; Heinrich et al. 2012)."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from prosregnet.geometry.affine import Array
from prosregnet.geometry.transform import Transform
from prosregnet.io.volumes.volume import Volume
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.pose import QUARTER_TURNS
from prosregnet.trus.working.sampling import Sampler, carry_points

_REACH_VOXELS = 2


class Mind:
    """Squared differences of descriptors. A point outside the fan costs what unrelated tissue would."""

    def __init__(self, pair: ScanPair, start: Transform) -> None:
        self._pair = pair
        self._points_mr = pair.region_mr()
        trus = _descriptors(pair.trus.volume, QUARTER_TURNS[pair.quarter_turn(start)])
        self._sample_trus = Sampler(trus, pair.device)
        self._mr = Sampler(_descriptors(pair.mr.volume, np.eye(3)), pair.device)(self._points_mr, "border")
        in_fan = torch.from_numpy(trus.array[pair.field.array > 0]).to(pair.device)
        self._by_chance = ((self._mr - in_fan.mean(dim=0)).square() + in_fan.var(dim=0)).mean(dim=-1)

    def __call__(self, poses: Tensor) -> Tensor:
        points = carry_points(poses, self._points_mr)
        difference = (self._sample_trus(points, "border") - self._mr).square().mean(dim=-1)
        cost = torch.lerp(self._by_chance, difference, self._pair.sample_field(points))
        return cost.mean(dim=-1)


def _descriptors(scan: Volume, axes: Array) -> Volume:
    """How like each voxel's patch is to its six neighbours', taken along the columns of `axes`."""
    steps = _REACH_VOXELS * np.concatenate([axes.T, -axes.T])[:, ::-1]
    moved = [ndimage.shift(scan.array, step, order=0, mode="nearest") for step in steps]
    distances = np.stack([ndimage.gaussian_filter((scan.array - each) ** 2, 1.0) for each in moved], axis=-1)
    variance = distances.mean(axis=-1, keepdims=True)
    variance = np.maximum(variance, 1e-3 * variance.mean() + 1e-12)
    return Volume(np.exp((distances.min(axis=-1, keepdims=True) - distances) / variance), scan.grid)
