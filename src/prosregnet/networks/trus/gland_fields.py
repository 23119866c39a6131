"""The fast MR to ultrasound metric's network, which looks at each scan once rather than once a pose."""

from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

CUBE_VOXELS = 32
CUBE_SPACING_MM = 3.0
FIELD_VOXELS = 16
FIELD_SPACING_MM = 6.0
_OUTPUT_UNIT_MM = 10.0


class GlandFields(NamedTuple):
    """What the network reads from a batch of cubes. Fields are indexed ``[n, z, y, x]``."""

    distance_mm: Tensor
    """Signed distance to the gland's surface, negative inside."""
    position_mm: Tensor
    """Each voxel's ``x, y, z`` offset from the MR gland's centre, along the MR's axes."""
    upright_logit: Tensor
    """Whether the cube shows this network's modality, the right way up."""


@cache
def centred_points_mm(voxels: int, spacing_mm: float) -> Tensor:
    """The ``x, y, z`` of each voxel of a cube about the origin, shaped ``[z, y, x, 3]``."""
    steps = (torch.arange(voxels) - (voxels - 1) / 2) * spacing_mm
    return torch.stack(torch.meshgrid(steps, steps, steps, indexing="ij")[::-1], dim=-1)


def along_each_axis(cubes: Tensor, matrix: Tensor) -> Tensor:
    """Multiply each of the last three axes by a matrix; at this size that beats convolution and interpolation."""
    cubes = matrix.T @ (cubes @ matrix)
    return torch.unflatten(matrix.T @ cubes.flatten(-2), -1, cubes.shape[-2:])


def blur_cubes(cubes: Tensor, sigma_voxels: float) -> Tensor:
    steps = torch.arange(cubes.shape[-1], device=cubes.device)
    kernel = torch.softmax(-0.5 * ((steps[:, None] - steps) / sigma_voxels) ** 2, dim=0)
    kernel = kernel.masked_fill(kernel < 1e-6, 0)  # denormal numbers are slow
    return along_each_axis(cubes, kernel)


def brightness(cubes: Tensor) -> Tensor:
    """Intensities free of the scanner's gain, judged near the centre so that the field of view matters little."""
    weight = torch.softmax(-0.5 * (torch.linspace(-1, 1, cubes.shape[-1], device=cubes.device) / 0.4) ** 2, dim=0)
    level = along_each_axis(cubes, weight[:, None])
    return torch.sqrt(cubes.clamp(min=0) / level.clamp(min=1e-6) + 0.05) - 1


def typical_gland_mm() -> Tensor:
    """The signed distance to expect when nothing is known of the gland."""
    distance_mm: Tensor = centred_points_mm(FIELD_VOXELS, FIELD_SPACING_MM).norm(dim=-1) - 22
    return distance_mm


def convolution_block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv3d(inputs, outputs, kernel, stride, padding=(kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm3d(outputs), nn.ReLU(inplace=True))


class GlandFieldNet(nn.Module):
    """A three-level U-Net from a 96 mm cube, and the gland to look for in it, to :class:`GlandFields`."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(convolution_block(16, 16), convolution_block(16, 16))
        self.middle = nn.Sequential(convolution_block(16, 32, stride=2), convolution_block(32, 32))
        self.coarse = nn.Sequential(
            convolution_block(32, 48, stride=2), convolution_block(48, 48), convolution_block(48, 48)
        )
        self.context = nn.Linear(48, 48)
        self.to_middle = nn.ConvTranspose3d(48, 32, 2, 2)
        self.middle_out = convolution_block(32, 32)
        self.to_fine = nn.ConvTranspose3d(32, 16, 2, 2)
        self.fine_out = convolution_block(16, 16)
        self.fields = nn.Linear(16, 4)
        self.motion = nn.Linear(48, 6)
        self.upright = nn.Linear(48, 1)
        for head in (self.fields, self.motion):
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)

    def forward(self, cubes: Tensor, expected_distance_mm: Tensor) -> GlandFields:
        """`expected_distance_mm` is the MR gland's signed distance about its own centre, at the fields' size."""
        fine = self.fine(input_channels(cubes, expected_distance_mm).movedim(-1, 1))
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        summary = coarse.mean(dim=(2, 3, 4))
        middle = self.middle_out(middle + self.to_middle(coarse + self.context(summary)[:, :, None, None, None]))
        fields = self.fields(self.fine_out(fine + self.to_fine(middle)).movedim(1, -1)) * _OUTPUT_UNIT_MM
        shift, turn = self.motion(summary)[:, None, None, None].split(3, dim=-1)
        points_mm = centred_points_mm(FIELD_VOXELS, FIELD_SPACING_MM).to(cubes.device)[None]
        rigid_mm = points_mm + _OUTPUT_UNIT_MM * shift + 0.2 * torch.linalg.cross(turn, points_mm)
        return GlandFields(
            distance_mm=expected_distance_mm + fields[..., 0],
            position_mm=rigid_mm + fields[..., 1:],
            upright_logit=self.upright(summary)[:, 0],
        )


def input_channels(cubes: Tensor, expected_distance_mm: Tensor) -> Tensor:
    """Sixteen channels at half size, last in memory, which is the layout that a CPU convolves fastest."""
    level = brightness(cubes)
    # The capsule is a faint step on strong shading, so local contrast gets the eight sub-voxel channels.
    contrast = 5 * (level - blur_cubes(level, 1.5))
    contrast = contrast.reshape(-1, *(FIELD_VOXELS, 2) * 3).permute(0, 1, 3, 5, 2, 4, 6).flatten(4)
    level = functional.avg_pool3d(level[:, None], 2)[:, 0]
    shape = [torch.tanh(expected_distance_mm / 4), torch.tanh(expected_distance_mm / 12)]
    planes = torch.stack([2 * level, torch.tanh(6 * level), torch.sigmoid(-20 * (level + 0.6)), *shape], dim=-1)
    places = centred_points_mm(FIELD_VOXELS, 2 / FIELD_VOXELS).to(cubes.device).expand(len(cubes), -1, -1, -1, -1)
    return torch.cat([contrast, planes, places], dim=-1)
