"""Reading a volume at many points at once, on the CPU or a GPU."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn import functional

from prosregnet.geometry.affine import Array, affine_from
from prosregnet.io.volumes.volume import Volume
from prosregnet.networks.devices import choose_device

CPU = torch.device("cpu")


def volume_device(name: str) -> torch.device:
    """CUDA or the CPU: Apple's MPS lacks 3D sampling in the versions of torch that Slicer installs."""
    device = choose_device(name)
    return CPU if device == "mps" else torch.device(device)


def as_tensor(values: ArrayLike | Tensor, device: torch.device = CPU) -> Tensor:
    return (values if isinstance(values, Tensor) else torch.from_numpy(np.array(values, dtype=np.float32))).to(device)


class Sampler:
    """Trilinear interpolation at LPS points shaped (..., 3). A volume with channels gives (..., channels)."""

    def __init__(self, volume: Volume, device: torch.device = CPU) -> None:
        self.device, self._has_channels = device, volume.array.ndim == 4
        self._values = as_tensor(volume.array, device).reshape(*volume.grid.shape, -1).movedim(-1, 0)[None]
        size = np.array(volume.grid.size)
        index_to_unit = affine_from(np.diag(2 / size), 1 / size - 1)
        self._lps_to_unit = as_tensor(index_to_unit @ volume.grid.lps_to_index, device)

    def __call__(self, points_lps: Array | Tensor, padding: str = "zeros") -> Tensor:
        points_lps = as_tensor(points_lps, self.device)
        unit = torch.addmm(self._lps_to_unit[:3, 3:], self._lps_to_unit[:3, :3], points_lps.reshape(-1, 3).T).T
        values = functional.grid_sample(self._values, unit[None, None, None], padding_mode=padding, align_corners=False)
        values = values.flatten(0, 3).T.reshape(*points_lps.shape[:-1], -1)
        return values if self._has_channels else values[..., 0]


def carry_points(poses: Array | Tensor, points: Tensor) -> Tensor:
    """(m, 3) points under each of n poses, shaped (n, m, 3) and on the points' device."""
    matrices = as_tensor(poses, points.device)
    return torch.baddbmm(matrices[:, :3, 3:], matrices[:, :3, :3], points.T.expand(len(poses), -1, -1)).mT


def motions_about(pivot: Tensor, steps: Tensor) -> Tensor:
    """What `pose.moved` multiplies a pose by, made on the steps' device so that a search need not leave it."""
    eye, turns = torch.eye(4, device=steps.device), torch.deg2rad(steps[:, None, 3:])
    skews, half_turns = torch.linalg.cross(eye[None, :3, :3], turns), turns.norm(dim=-1, keepdim=True) / torch.pi
    changes = torch.sinc(half_turns) * skews + torch.sinc(half_turns / 2) ** 2 / 2 * (skews @ skews)
    return eye + functional.pad(torch.cat([changes, (steps[:, :3] - changes @ pivot)[..., None]], dim=-1), (0, 0, 0, 1))
