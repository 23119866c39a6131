"""The planes that DICOM files hold, one to a file or many, and how they stack into a volume.

highdicom's `get_volume_from_series` takes neither enhanced files nor orientations that rounding left unequal.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.errors import InvalidDicomError
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.dicom.ultrasound import artemis_voxel_mm, assume_place
from prosregnet.io.volumes.checks import check_voxel_count, squared
from prosregnet.io.volumes.volume import ITK_FILES

MAX_FILES = 20_000
SAME_POSITION_MM = 0.01
MAX_OFF_GRID_VOXELS = 0.1
_MR_IMAGE_STORAGE = "1.2.840.10008.5.1.4.1.1.4"


@dataclass(frozen=True, eq=False)
class SeriesGrid(VolumeGrid):
    """The grid of a series, which knows its slices by the names that other DICOM objects call them."""

    slice_of: Mapping[tuple[str, int], int]
    """By instance UID and frame index."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One plane of a DICOM file, without its pixels."""

    path: Path
    header: pydicom.Dataset
    index: int
    axes_are_stated: bool = True

    def get(self, group: str, keyword: str) -> Any:
        """An attribute from this frame's functional group, else the shared one, else the file's top level."""
        own = self.header.get("PerFrameFunctionalGroupsSequence") or []
        for groups in (own[self.index : self.index + 1], self.header.get("SharedFunctionalGroupsSequence") or []):
            if groups and groups[0].get(group) and keyword in groups[0].get(group)[0]:
                return groups[0].get(group)[0].get(keyword)
        return self.header.get(keyword)

    @property
    def name(self) -> str:
        return self.path.name if frame_count(self.header) == 1 else f"frame {self.index + 1} of {self.path.name}"

    @cached_property
    def position_lps(self) -> Array:
        position = np.array(self._in_space("PlanePosition", "ImagePosition") or [], float)
        if self.index and not self.has_own_position and (position.size, self.orientation.size) == (3, 6):
            offsets_mm = self.header.get("GridFrameOffsetVector")
            step_mm = float(self.get("PixelMeasuresSequence", "SpacingBetweenSlices") or 0)
            position += self.normal * (offsets_mm[self.index] - offsets_mm[0] if offsets_mm else self.index * step_mm)
        return position

    @property
    def has_own_position(self) -> bool:
        """Else the file states one position, which is its first frame's."""
        own = self.header.get("PerFrameFunctionalGroupsSequence") or [()]
        return "PlanePositionSequence" in own[0] or "PlanePositionVolumeSequence" in own[0]

    def _in_space(self, group: str, keyword: str) -> Any:
        """An Enhanced US Volume may place its frames only in the volume's own space."""
        in_volume = None if self.axes_are_stated else self.get(f"{group}VolumeSequence", f"{keyword}Volume")
        return in_volume or self.get(f"{group}Sequence", f"{keyword}Patient")

    @cached_property
    def orientation(self) -> Array:
        return np.array(self._in_space("PlaneOrientation", "ImageOrientation") or [], float)

    @cached_property
    def pixel_spacing_mm(self) -> Array:
        """Along `i`, then `j`; DICOM lists them the other way round."""
        return np.array(self.get("PixelMeasuresSequence", "PixelSpacing") or [], float)[::-1]

    @property
    def stated_step_mm(self) -> float:
        return abs(float(self.get("PixelMeasuresSequence", "SpacingBetweenSlices") or 0))

    @property
    def thickness_mm(self) -> float:
        return float(self.get("PixelMeasuresSequence", "SliceThickness") or 0)

    @property
    def is_placed(self) -> bool:
        sizes = (self.position_lps.size, self.orientation.size, self.pixel_spacing_mm.size)
        return sizes == (3, 6, 2) and bool(self.pixel_spacing_mm.min() > 0 and np.linalg.norm(self.normal) > 0.9)

    @cached_property
    def normal(self) -> Array:
        return np.cross(self.orientation[:3], self.orientation[3:])

    @property
    def height_mm(self) -> float:
        return float(self.position_lps @ self.normal)


def frame_count(header: pydicom.Dataset) -> int:
    return int(header.get("NumberOfFrames") or 1)


def read_frames(path: Path) -> list[Frame]:
    """Every plane of a scan that has a place, in a file or anywhere below a folder."""
    found = []
    for file, header in read_headers(path):
        modality = header.get("Modality")
        if "Rows" in header and modality != "SM" and (header.get("SamplesPerPixel", 1) == 1 or modality == "US"):
            with _reporting_damage(file):
                found += [frame for frame in frames_of(file, header) if frame.is_placed and _shows_tissue(frame)]
    return found


def read_headers(path: Path) -> Iterator[tuple[Path, pydicom.Dataset]]:
    """Each DICOM file at or below a path, without its pixels. Copies count once."""
    files = []
    for file in path.rglob("*") if path.is_dir() else [path]:
        if file.is_file() and not file.name.startswith("._"):
            files.append(file)
        if len(files) > MAX_FILES:
            raise InputError(f"{path} holds more than {MAX_FILES:,} files. Give the folder of one study or series.")
    seen = set()
    for file in sorted(files):
        with _reporting_damage(file):
            try:
                header = pydicom.dcmread(file, stop_before_pixels=True, force=file.suffix.lower() in {".dcm", ".ima"})
            except InvalidDicomError:
                continue
            kind = header.get("SOPClassUID") or header.file_meta.MediaStorageSOPClassUID
            if kind == _MR_IMAGE_STORAGE and "Rows" not in header:
                raise EOFError
            place = Frame(file, header, 0).position_lps
            identity = header.get("SeriesInstanceUID"), header.get("SOPInstanceUID"), *place
        if identity not in seen:
            seen.add(identity)
            yield file, header


def frames_of(file: Path, header: pydicom.Dataset) -> list[Frame]:
    check_voxel_count(frame_count(header) * header.get("Rows", 1) * header.get("Columns", 1), file)
    first = Frame(file, header, 0)
    if header.get("Modality") == "US" and frame_count(header) > 1 and (artemis_voxel_mm(header) or not first.is_placed):
        assume_place(header)
        first = Frame(file, header, 0, axes_are_stated=False)
    return [replace(first, index=index) for index in range(frame_count(header))]


def _shows_tissue(frame: Frame) -> bool:
    """An ultrasound volume may hold Doppler or elasticity frames too."""
    return frame.get("ImageDataTypeSequence", "DataType") in (None, "TISSUE_INTENSITY")


def damaged(file: Path) -> InputError:
    return InputError(f"{file} is empty, cut short or damaged. Copy or export it again.")


@contextmanager
def _reporting_damage(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # pydicom raises a dozen types for a damaged file.
        raise damaged(file) from error


def read_stored_pixels(frame: Frame) -> Array:
    """All the planes of the frame's file, shaped (frames, rows, columns) with any colours last, before rescaling."""
    header = frame.header
    syntax = header.file_meta.get("TransferSyntaxUID") or pydicom.uid.ImplicitVRLittleEndian
    if syntax not in pydicom.uid.AllTransferSyntaxes or syntax in pydicom.uid.MPEGTransferSyntaxes:
        raise InputError(f"{frame.path} is compressed as {syntax.name}, which is not read. Export it uncompressed.")
    with _reporting_damage(frame.path):
        if syntax == pydicom.uid.JPEGExtended12Bit or not get_decoder(syntax).is_available:
            pixels = _decode_with_itk(frame)
        else:
            dataset = pydicom.dcmread(frame.path, force=True)
            dataset.file_meta.TransferSyntaxUID = syntax
            pixels = dataset.pixel_array
            if header.get("PhotometricInterpretation") == "PALETTE COLOR":
                pixels = apply_color_lut(pixels, dataset)
        pixels = pixels.reshape(frame_count(header), header.Rows, header.Columns, -1)
        return pixels[..., 0] if pixels.shape[3] == 1 else pixels


def _decode_with_itk(frame: Frame) -> Array:
    """For lossless and 12-bit JPEG, which pydicom cannot decode alone. ITK rescales; that is undone."""
    slope, intercept = rescale_of(Frame(frame.path, frame.header, 0))
    with ITK_FILES:
        image = sitk.ReadImage(str(frame.path), imageIO="GDCMImageIO")
    stored: Array = np.rint((sitk.GetArrayFromImage(image) - intercept) / slope)
    return stored


def rescale_of(frame: Frame) -> tuple[float, float]:
    slope, intercept = (
        frame.get("PixelValueTransformationSequence", key) for key in ("RescaleSlope", "RescaleIntercept")
    )
    return float(slope or 1), float(intercept or 0)


def stack(frames: Sequence[Frame], step_mm: float) -> tuple[VolumeGrid, list[int]]:
    """The grid through parallel frames that lie whole steps apart, and each frame's slice on it."""
    first = min(frames, key=lambda frame: frame.height_mm)
    axes = np.column_stack([first.orientation[:3], first.orientation[3:], first.normal])
    index_to_lps = affine_from(axes * (*first.pixel_spacing_mm, step_mm), first.position_lps)
    indices = apply_affine(np.linalg.inv(index_to_lps), [frame.position_lps for frame in frames])
    slices = np.rint(indices[:, 2]).astype(int)
    for frame, error in zip(frames, np.abs(indices - np.outer(slices, (0, 0, 1))), strict=True):
        if error[:2].max() > 0.5 or error[2] > MAX_OFF_GRID_VOXELS:
            raise InputError(
                f"{frame.path}: the slices are unevenly spaced or shifted sideways, so they form no regular volume. "
                "Resample the series in Slicer and save it as NRRD."
            )
    size = (first.header.Columns, first.header.Rows, int(slices.max()) + 1)
    check_voxel_count(math.prod(size), first.path)
    return squared(VolumeGrid(size, index_to_lps), first.path), slices.tolist()
