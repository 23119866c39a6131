"""Volumes with their place in the patient, and their files."""

import locale
import math
import re
import sys
import threading
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, affine_from
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.volumes.checks import check_voxel_count, squared
from prosregnet.io.volumes.nrrd import write_nrrd
from prosregnet.io.volumes.packed_voxels import is_damaged

_NIFTI_ENDINGS = (".nii", ".nii.gz", ".hdr", ".img", ".img.gz")
_ANATOMICAL_SPACES = ("left-posterior-superior", "right-anterior-superior", "left-anterior-superior")
_MHA_AXES = re.compile(rb"^(TransformMatrix|Orientation|Rotation)\s*=", re.MULTILINE)
_NRRD_AXES = re.compile(rb"^space ?directions:", re.MULTILINE | re.IGNORECASE)
_NRRD_OTHER_UNIT = re.compile(rb'^space ?units:.*"(?!mm"|millimet)([^"\s]+)"', re.MULTILINE | re.IGNORECASE)
_HEADER_BYTES = 2**16


class _ItkFiles:
    """Held while ITK reads or writes a file. Its HDF5 and NRRD libraries are not safe in the threads of a cohort."""

    _lock = threading.Lock()

    def __enter__(self) -> None:
        if sys.platform == "win32":
            # Paths reach ITK as UTF-8, which Windows takes for its old code page. ITK's DICOM code resets this.
            locale.setlocale(locale.LC_CTYPE, ".UTF8")
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


ITK_FILES = _ItkFiles()


@dataclass(frozen=True, eq=False)
class Volume:
    """Voxels indexed `[k, j, i]`, with a last axis for colour if they have one."""

    array: Array
    grid: VolumeGrid
    frame_of_reference: str | None = None  # DICOM's UID; other formats have none.
    axes_are_stated: bool = True
    """False where the file does not say which way the patient lies, so that the grid's axes are only assumed."""
    patient: str | None = None
    """A digest of DICOM's patient id, or else name. It tells two patients apart, and names neither."""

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


def read_volume(path: Path) -> Volume:
    return read_volume_and_header(path)[0]


def read_volume_and_header(path: Path) -> tuple[Volume, dict[str, str]]:
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty. Copy or export it again.")
    try:
        if not path.name.lower().endswith(_NIFTI_ENDINGS):
            return _read_with_itk(path)
        from prosregnet.io.volumes.nifti import read_nifti

        voxels, grid, axes_are_stated = read_nifti(path)
        return Volume(voxels, grid, axes_are_stated=axes_are_stated), {}
    except (RuntimeError, EOFError, OSError, ValueError, zlib.error) as error:
        raise InputError(
            f"{path} is cut short, damaged or not a volume. Copy it again, or export it as NIfTI, NRRD or MHA."
        ) from error


def _read_with_itk(path: Path) -> tuple[Volume, dict[str, str]]:
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    with ITK_FILES:
        reader.ReadImageInformation()
    if reader.GetDimension() != 3:
        raise InputError(f"{path} has {reader.GetDimension()} dimensions. Give a 3D volume.")
    check_voxel_count(math.prod(reader.GetSize()) * reader.GetNumberOfComponents(), path)
    if is_damaged(path):
        raise OSError("The voxels fail their checksum.")
    header = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
    with ITK_FILES:
        volume = from_sitk(reader.Execute())
    # ITK turns a NRRD's anatomical space into LPS, and takes any other file for millimetres in LPS as it stands.
    with path.open("rb") as file:
        text = file.read(_HEADER_BYTES)
    if unit := _NRRD_OTHER_UNIT.search(text):
        raise InputError(f"{path} counts in {unit[1].decode(errors='replace')}. Save it in millimetres.")
    axes = _NRRD_AXES if header.get("NRRD_space") in _ANATOMICAL_SPACES else _MHA_AXES
    is_stated = bool(axes.search(text))
    return replace(volume, grid=squared(volume.grid, path), axes_are_stated=is_stated), header


def write_volume(volume: Volume, path: Path) -> None:
    """Write NRRD or NIfTI, as the name says. A full disk raises OSError."""
    voxels = volume.array.view(np.uint8) if volume.array.dtype == bool else volume.array
    if path.suffix.lower() == ".nrrd":
        write_nrrd(voxels, volume.grid, path)
    else:
        from prosregnet.io.volumes.nifti import write_nifti

        write_nifti(voxels, volume.grid, path)
