"""Walking from a guess to where, or how large, a regressor sees the gland."""

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.networks.trus.pose_regressor import BALL_DISTANCE, PATCH_POINTS
from prosregnet.trus.working.sampling import Sampler, as_tensor

_STEPS = 3
RADIUS_PER_SIZE = 5**0.5
"""An ellipsoid's half axis over its standard deviation."""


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


@torch.inference_mode()
def regress_sizes(regressor: nn.Module, scan: Sampler, view_to_lps: Array, usual_sizes: Array) -> Array:
    """The `log_sizes` that the gland at the view's centre would have on an MR, judged from this scan alone."""
    sizes, points, ball, to_lps = (
        as_tensor(each, scan.device) for each in (usual_sizes, PATCH_POINTS[None], BALL_DISTANCE, view_to_lps[:3].T)
    )
    for _ in range(_STEPS):
        patch = scan(points * RADIUS_PER_SIZE * sizes.exp() @ to_lps[:3] + to_lps[3], "border")
        sizes = sizes + regressor(patch, ball)[0]
    return np.array(sizes.tolist())
