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
    points_lps, to_lps = (
        as_tensor(each, scan.device) for each in (patch_points_lps(view_to_lps, radius_mm), view_to_lps[:3, :3].T)
    )
    step = torch.zeros(6, device=scan.device)
    for _ in range(_STEPS):
        further = regressor(scan(points_lps + radius_mm * step[:3] @ to_lps, "border"), gland_distance)[0]
        step = torch.cat([step[:3] + further[:3], further[3:]])
    shift, turn = np.reshape(step.tolist(), (2, 3))
    return apply_affine(view_to_lps, radius_mm * shift), Rotation.from_rotvec(turn)
