"""NIfTI-1 and NIfTI-2, through nibabel.

ITK pads a short file with zeros, picks one of two forms that disagree, and says nothing when a write falls short.
"""

import io
import logging
import math
from pathlib import Path

import nibabel
import numpy as np
from isal import igzip, igzip_lib
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError
from numpy.lib.recfunctions import structured_to_unstructured

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.volumes.checks import ROUNDING_MM, apart_mm, check_voxel_count, squared

_RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}  # Metres and microns, by their code in `xyzt_units`.

logging.getLogger("nibabel.global").setLevel(logging.CRITICAL)  # We report a bad header ourselves.


def read_nifti(path: Path) -> tuple[Array, VolumeGrid, bool]:
    """The voxels, their grid, and whether the file states that grid. Volumes or colours lie along a last axis."""
    try:
        image = nibabel.load(path, mmap=False)
    except (ImageFileError, HeaderDataError) as error:
        raise OSError(error) from error
    if not isinstance(image, nibabel.Nifti1Pair):
        raise InputError(f"{path} is in the Analyze format, in which left and right are unknown. Give a NIfTI file.")
    if len(image.shape) < 3:
        raise InputError(f"{path} has {len(image.shape)} dimensions. Give a 3D volume.")
    check_voxel_count(math.prod(image.shape), path)
    grid = _stated_grid(path, image.header, image.shape[:3])
    voxels = _voxels_of(image.dataobj)
    if voxels.dtype.names:
        voxels = structured_to_unstructured(voxels)
    is_rescaled = voxels.dtype.kind == "f" and image.get_data_dtype().kind != "f"
    kind = np.float32 if is_rescaled else voxels.dtype.newbyteorder("=")
    voxels = np.ascontiguousarray(voxels.reshape(*image.shape[:3], -1, order="F").transpose(2, 1, 0, 3), kind)
    assumed = VolumeGrid(image.shape[:3], np.diag([*image.header.get_zooms()[:3], 1.0]))
    return voxels[..., 0] if voxels.shape[3] == 1 else voxels, squared(grid or assumed, path), grid is not None


def _voxels_of(stored: nibabel.arrayproxy.ArrayProxy) -> Array:
    if not stored.file_like.lower().endswith(".gz"):
        return np.asarray(stored)
    try:
        with igzip.open(stored.file_like) as stream:
            stored.file_like = stream  # nibabel's own gzip takes twice as long.
            voxels = np.asarray(stored)
            stream.seek(0, io.SEEK_END)  # Only there does the checksum show damage.
            return voxels
    except igzip_lib.IsalError as error:  # type: ignore[misc]
        raise OSError(error) from error


def _stated_grid(path: Path, header: nibabel.Nifti1Header, size: tuple[int, ...]) -> VolumeGrid | None:
    to_mm = np.diag([_MM_PER_UNIT.get(int(header["xyzt_units"]) & 7, 1.0)] * 3 + [1.0])
    forms = (header.get_sform(coded=True)[0], header.get_qform(coded=True)[0])
    grids = [VolumeGrid(size, _RAS_TO_LPS @ to_mm @ form) for form in forms if form is not None]
    if len(grids) == 2:
        sform, qform = squared(grids[0], path), grids[1]
        remedy = "Convert it again from the DICOM files, or save it with only the right one."
        if np.linalg.det(sform.index_to_lps @ qform.index_to_lps) < 0:
            raise InputError(
                f"{path} has a qform and an sform that are mirror images, so programs disagree on left and right. "
                + remedy
            )
        if (gap_mm := apart_mm(sform, qform)) > 2 * ROUNDING_MM:
            raise InputError(
                f"{path} has a qform and an sform that lie {gap_mm:.1f} mm apart, so programs disagree on where it is. "
                + remedy
            )
    return grids[0] if grids else None


def write_nifti(voxels: Array, grid: VolumeGrid, path: Path) -> None:
    stored = voxels.T if voxels.ndim == 3 else voxels.transpose(2, 1, 0, 3)[:, :, :, None]
    index_to_ras = _RAS_TO_LPS @ grid.index_to_lps
    image = nibabel.Nifti1Image(stored, index_to_ras, dtype=stored.dtype)
    image.set_qform(index_to_ras, "scanner")
    image.set_sform(index_to_ras, "scanner")
    image.header.set_xyzt_units("mm")
    image.header.set_intent("none" if voxels.ndim == 3 else "vector")
    content = image.to_bytes()
    path.write_bytes(igzip.compress(content, compresslevel=1, mtime=0) if path.suffix.lower() == ".gz" else content)
