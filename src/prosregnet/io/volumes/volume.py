"""Volumes with their place in the patient, and their files."""

import gzip
import math
import struct
import threading
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, affine_from
from prosregnet.geometry.grid import VolumeGrid

MAX_VOXELS = 1_000_000_000
ITK_FILES = threading.Lock()
"""Held while ITK reads or writes a file. Its HDF5 and NRRD libraries are not safe in the threads of a cohort."""


@dataclass(frozen=True, eq=False)
class Volume:
    """Voxels indexed `[k, j, i]`, with a last axis for colour if they have one."""

    array: Array
    grid: VolumeGrid
    frame_of_reference: str | None = None  # DICOM's UID; other formats have none.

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


def resample(volume: Volume, grid: VolumeGrid, *, nearest: bool, transform: sitk.Transform | None = None) -> Array:
    """The volume's values at the voxels of `grid`, and 0 beyond it. `transform` takes the grid's points to its own."""
    if transform is None and volume.grid.matches(grid):
        return volume.array
    resampled = sitk.Resample(
        to_sitk(volume),
        list(grid.size),
        transform or sitk.Transform(),
        sitk.sitkNearestNeighbor if nearest else sitk.sitkLinear,
        grid.origin_lps.tolist(),
        grid.spacing_mm.tolist(),
        grid.direction.ravel().tolist(),
    )
    return np.asarray(sitk.GetArrayFromImage(resampled), volume.array.dtype)


def check_voxel_count(count: int, path: Path) -> None:
    if count > MAX_VOXELS:
        raise InputError(f"{path} has {count:,} voxels, and the limit is {MAX_VOXELS:,}. Crop it to the pelvis.")


def read_volume(path: Path) -> Volume:
    return read_volume_and_header(path)[0]


def read_volume_and_header(path: Path) -> tuple[Volume, dict[str, str]]:
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty. Copy or export it again.")
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    try:
        with ITK_FILES:
            reader.ReadImageInformation()
        if reader.GetDimension() != 3:
            raise InputError(f"{path} has {reader.GetDimension()} dimensions. Give a 3D volume.")
        check_voxel_count(math.prod(reader.GetSize()) * reader.GetNumberOfComponents(), path)
        header = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
        if "vox_offset" in header:
            _check_nifti(path, header, math.prod(reader.GetSize()))
        with ITK_FILES:
            return from_sitk(reader.Execute()), header
    except (RuntimeError, EOFError, OSError, zlib.error) as error:
        if "orthonormal" in str(error):
            raise InputError(
                f"{path} has sheared axes. Resample it onto a regular grid, or convert it again from the DICOM files."
            ) from error
        raise InputError(
            f"{path} is cut short, damaged or not a volume. Copy it again, or export it as NIfTI, NRRD or MHA."
        ) from error


def _check_nifti(path: Path, header: dict[str, str], voxel_count: int) -> None:
    """ITK pads a short NIfTI file with zeros, and guesses the sides of one that states no orientation."""
    if header.get("qform_code", "0") == header.get("sform_code", "0") == "0":
        raise InputError(
            f"{path} does not say how it lies in the patient (qform and sform are unset), so left and right are "
            "unknown. Convert it again from the DICOM files."
        )
    name = path.name.lower()
    if not name.endswith((".nii", ".nii.gz")):
        return
    with gzip.open(path) if name.endswith(".gz") else path.open("rb") as stream:
        start, length = stream.read(80), stream.seek(0, 2)
    if length < float(header["vox_offset"]) + voxel_count * int(header["bitpix"]) // 8:
        raise EOFError
    if "0" not in (header["qform_code"], header["sform_code"]):
        # The qform's handedness is the sign of pixdim[0], which ITK does not pass on.
        (sign,) = struct.unpack_from("<f" if start[:4] == struct.pack("<i", 348) else ">f", start, 76)
        sform = np.array([header[f"srow_{axis}"].split()[:3] for axis in "xyz"], float)
        if np.linalg.det(sform) * (-1 if sign < 0 else 1) < 0:
            raise InputError(
                f"{path} has a qform and an sform that are mirror images, so programs disagree on left and right. "
                "Convert it again from the DICOM files, or save it with only the right one."
            )


def write_volume(volume: Volume, path: Path) -> None:
    image = to_sitk(volume)
    with ITK_FILES:
        sitk.WriteImage(image, str(path), useCompression=True, compressionLevel=1)
