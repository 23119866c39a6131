"""Outlined scans, as stacks held in memory."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from prosregnet.errors import InputError
from prosregnet.gland.stack import averaged_onto, stack_of
from prosregnet.io.volumes.volume import Volume, read_volume

_MOST_SLICES_OF_AN_EXCERPT = 10


@dataclass(frozen=True)
class OutlinedScan:
    layers: Tensor
    """`[slice, 4, y, x]`: the contrast, the gland, the peripheral zone, and where the zones are known."""
    centre: tuple[float, float]
    """The gland's `x, y`, in pixels."""
    outlined: tuple[int, ...]
    """The slices that hold gland."""
    has_zones: bool

    @property
    def is_excerpt(self) -> bool:
        """A few slices picked through the gland, which need not be neighbours."""
        return len(self.layers) <= _MOST_SLICES_OF_AN_EXCERPT


def scan_folders(data: Path) -> list[Path]:
    """The folders under `data` with a T2 and its gland, leaving out any under one named validation."""
    folders = sorted(
        path.parent
        for path in data.rglob("t2.nii.gz")
        if path.with_name("gland.nii.gz").exists() and "validation" not in map(str.casefold, path.resolve().parts)
    )
    if not folders:
        raise InputError(f"{data} has no training scans. Each needs a folder with t2.nii.gz and gland.nii.gz.")
    return folders


def read_scan(folder: Path) -> OutlinedScan:
    stack = stack_of(read_volume(folder / "t2.nii.gz"))
    outline = read_volume(folder / "gland.nii.gz")
    gland = averaged_onto(Volume(outline.array > 0, outline.grid), stack.grid)
    slices, rows, columns = np.nonzero(gland > 0.5)
    if not slices.size:
        raise InputError(f"{folder / 'gland.nii.gz'} outlines nothing on its T2. Mend it, or move the folder away.")
    peripheral = known = np.zeros_like(gland)
    if (folder / "zones.nii.gz").exists():
        zones = read_volume(folder / "zones.nii.gz")
        peripheral, known = (
            averaged_onto(Volume(part, zones.grid), stack.grid) for part in (zones.array == 1, zones.array > 0)
        )
    layers = torch.from_numpy(np.stack([stack.contrast, gland, peripheral, known], axis=1))
    return OutlinedScan(layers, (columns.mean(), rows.mean()), tuple(np.unique(slices).tolist()), bool(known.any()))
