"""Volumes with their place in the patient, and their files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, affine_from
from prosregnet.geometry.grid import VolumeGrid


@dataclass(frozen=True, eq=False)
class Volume:
    """Voxels indexed `[k, j, i]`, with a last axis for colour if they have one."""

    array: Array
    grid: VolumeGrid

    def __post_init__(self) -> None:
        if self.array.shape[:3] != self.grid.shape:
            raise ValueError(f"Voxels of shape {self.array.shape} do not fit a grid of shape {self.grid.shape}.")


def grid_of(image: sitk.Image) -> VolumeGrid:
    axes = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    return VolumeGrid(tuple(image.GetSize()), affine_from(axes, image.GetOrigin()))


def from_sitk(image: sitk.Image) -> Volume:
    return Volume(sitk.GetArrayFromImage(image), grid_of(image))


def to_sitk(volume: Volume) -> sitk.Image:
    array = volume.array.astype(np.uint8) if volume.array.dtype == bool else volume.array
    image = sitk.GetImageFromArray(array, isVector=array.ndim == 4)
    image.SetOrigin(volume.grid.origin_lps.tolist())
    image.SetSpacing(volume.grid.spacing_mm.tolist())
    image.SetDirection(volume.grid.direction.ravel().tolist())
    return image


def read_volume(path: Path) -> Volume:
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check the path.")
    try:
        image = sitk.ReadImage(str(path))
    except RuntimeError as error:
        raise InputError(f"{path} is damaged or not a volume. Export it again as NIfTI, NRRD or MHA.") from error
    if image.GetDimension() != 3:
        raise InputError(f"{path} has {image.GetDimension()} dimensions. Give a 3D volume.")
    return from_sitk(image)


def write_volume(volume: Volume, path: Path) -> None:
    sitk.WriteImage(to_sitk(volume), str(path), useCompression=True, compressionLevel=1)
