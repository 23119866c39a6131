"""The metric of Haskins et al. 2019: one pass of a two-channel network for every pose."""

import numpy as np
import torch

from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.networks.trus.gland_fields import centred_points_mm
from prosregnet.networks.trus.tre_regressor import MAX_ERROR_MM, PAIR_SPACING_MM, PAIR_VOXELS
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.sampling import as_tensor, carry_points


class CnnMetric:
    def __init__(self, pair: ScanPair) -> None:
        self._pair = pair
        points = apply_affine(pair.gland_to_mr, centred_points_mm(PAIR_VOXELS, PAIR_SPACING_MM).numpy())
        self._points_mr = as_tensor(points.reshape(-1, 3), pair.device)
        self._mr = pair.sample_mr(self._points_mr)

    @torch.inference_mode()
    def __call__(self, poses: Array) -> Array:
        trus = self._pair.sample_trus(carry_points(poses, self._points_mr))
        cubes = torch.stack([self._mr.expand_as(trus), trus], dim=1).unflatten(-1, (PAIR_VOXELS,) * 3)
        error_mm = self._pair.networks.regressor(cubes).cpu().numpy()
        # The network never saw a gland that had left the ultrasound, so what it says of one means nothing.
        return np.asarray(error_mm + MAX_ERROR_MM * np.clip(1 - 2 * self._pair.overlap(poses), 0, None))
