"""Walking from the U-Nets' guess to where a pose regressor sees the gland."""

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.networks.trus.pose_regressor import PATCH_POINTS
from prosregnet.trus.working.sampling import Sampler, as_tensor

_STEPS = 3


def patch_points_lps(view_to_lps: Array, radius_mm: float) -> Array:
    return apply_affine(view_to_lps, radius_mm * PATCH_POINTS.numpy()[None])


@torch.inference_mode()
def descend(
    regressor: nn.Module, scan: Sampler, view_to_lps: Array, radius_mm: float, gland_distance: Tensor
) -> tuple[Array, Rotation]:
    """The gland's centre and its turn from the view's axes, given its signed distance in radii over one patch."""
    view_to_lps = view_to_lps.copy()
    for _ in range(_STEPS):
        patch = scan(as_tensor(patch_points_lps(view_to_lps, radius_mm), gland_distance.device), "border")
        step = np.array(regressor(patch, gland_distance)[0].tolist())
        view_to_lps[:3, 3] = apply_affine(view_to_lps, radius_mm * step[:3])
    return view_to_lps[:3, 3], Rotation.from_rotvec(step[3:])
