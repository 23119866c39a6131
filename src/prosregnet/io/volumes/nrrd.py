"""Writing NRRD. ITK calls a segmentation's layers a vector, where Slicer expects a list, and misses a full disk."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from isal import igzip

from prosregnet.geometry.affine import Array
from prosregnet.geometry.grid import VolumeGrid

_TYPES = {"uint8": "unsigned char", "float32": "float", "float64": "double"}


def write_nrrd(
    voxels: Array, grid: VolumeGrid, path: Path, last_axis: str = "vector", fields: Mapping[str, object] | None = None
) -> None:
    """`last_axis` is the kind of a fourth axis, if the voxels have one."""
    voxels = np.ascontiguousarray(voxels, voxels.dtype.newbyteorder("<"))
    extra = voxels.ndim - 3
    *axes, origin = (f"({','.join(f'{n:.17g}' for n in vector)})" for vector in grid.index_to_lps[:3].T)
    lines = [
        "NRRD0004",
        f"type: {_TYPES.get(voxels.dtype.name, voxels.dtype.name)}",
        f"dimension: {voxels.ndim}",
        "space: left-posterior-superior",
        f"sizes: {' '.join(map(str, voxels.shape[::-1][:1] * extra + grid.size))}",
        f"space directions: {'none ' * extra}{' '.join(axes)}",
        f"kinds: {f'{last_axis} ' * extra}domain domain domain",
        "endian: little",
        "encoding: gzip",
        f"space origin: {origin}",
        *(f"{key}:={_escaped(str(value))}" for key, value in (fields or {}).items()),
    ]
    with path.open("wb") as file:
        file.write("\n".join([*lines, "", ""]).encode())
        file.write(igzip.compress(voxels.data, compresslevel=1, mtime=0))


def _escaped(text: str) -> str:
    return " ".join(text.splitlines()).replace("\\", "\\\\")
