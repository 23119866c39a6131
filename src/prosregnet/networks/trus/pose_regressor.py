"""A linear map from a scan's slopes and curvatures to a rigid step (supervised descent).

With a few dozen patients to learn from, it overfits less than the U-Nets, and errs differently.
"""

from functools import cache

import torch
from torch import Tensor, nn

from prosregnet.networks.trus.gland_fields import along_each_axis, blur_cubes, centred_points_mm

_VOXELS = 20
_SPAN_RADII = 3.2
_CELLS = 6
_CHANNELS = 23
FEATURES = _CHANNELS * _CELLS**3
PATCH_POINTS = centred_points_mm(_VOXELS, _SPAN_RADII / _VOXELS)
"""Where a patch is sampled, in gland radii from its centre, so that every gland fills it alike."""
BALL_DISTANCE: Tensor = PATCH_POINTS.norm(dim=-1)[None] - 1
"""What stands for a gland whose shape is unknown."""


class PoseRegressor(nn.Module):
    """With three `outputs`, its step is in size: the logarithm of the stretch along each axis that fits the gland."""

    def __init__(self, outputs: int = 6) -> None:
        super().__init__()
        self.step = nn.Linear(FEATURES, outputs)

    def forward(self, patches: Tensor, gland_distance: Tensor) -> Tensor:
        """For each patch, the offset of the gland's centre in radii, then its turn from the MR's axes in radians."""
        step: Tensor = self.step(patch_features(patches, gland_distance))
        return step


def patch_features(patches: Tensor, gland_distance: Tensor) -> Tensor:
    """From patches and the MR gland's signed distance in radii, both ``[n, z, y, x]``."""
    middle = slice(_VOXELS // 4, -_VOXELS // 4)
    level = torch.log(patches / patches[:, middle, middle, middle].mean((1, 2, 3), keepdim=True).clamp(min=1e-6) + 0.1)
    detail = level - blur_cubes(level, 1.5)
    slope, contrast = _gradient(level), torch.tanh(15 * detail)[:, None]
    facing, detail_facing = _direction(slope, 0.03), _direction(_gradient(detail), 0.015)
    # Blur leaves the capsule no edge, but it still bends the shading.
    curvature = _direction(torch.cat([_gradient(slope[:, axis])[:, axis:] for axis in range(3)], dim=1), 0.01)

    side, near_surface = torch.tanh(4 * gland_distance)[:, None], torch.exp(-((4 * gland_distance) ** 2))[:, None]
    outward = 2 * near_surface * _direction(_gradient(blur_cubes(gland_distance, 1.0)), 0.01)
    across_surface = [(outward * each).sum(dim=1, keepdim=True) for each in (facing, detail_facing)]

    orientation = [facing[:, axis, None] * facing[:, axis:] for axis in range(3)]
    channels = [contrast, curvature, curvature**2, *orientation, *across_surface, side * contrast, 1.5 * side]
    to_cells, centre_weight = (each.to(patches.device) for each in _pooling())
    return (along_each_axis(torch.cat(channels, dim=1), to_cells) * centre_weight).flatten(1)


def _gradient(cubes: Tensor) -> Tensor:
    return torch.stack(torch.gradient(cubes, dim=(1, 2, 3)), dim=1)


def _direction(vectors: Tensor, faint: float) -> Tensor:
    """Of unit length, so that the scanner's contrast drops out, unless shorter than about `faint`."""
    return vectors / (vectors.square().sum(dim=1, keepdim=True) + faint**2).sqrt()


@cache
def _pooling() -> tuple[Tensor, Tensor]:
    centres = torch.linspace(1.5, _VOXELS - 2.5, _CELLS)
    to_cells = torch.softmax(-2 * ((torch.arange(_VOXELS)[:, None] - centres) / (centres[1] - centres[0])) ** 2, dim=0)
    centre_weight = torch.exp(-centred_points_mm(_CELLS, 2 / _CELLS).square().sum(dim=-1))
    return to_cells.masked_fill(to_cells < 1e-5, 0), centre_weight
