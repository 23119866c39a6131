"""The planes that DICOM files hold, one to a file or many, and how they stack into a volume."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.errors import InvalidDicomError
from pydicom.pixels.decoders.base import get_decoder

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.volumes.volume import ITK_FILES, check_voxel_count

MAX_FILES = 20_000
SAME_POSITION_MM = 0.01
_MAX_OFF_GRID_VOXELS = 0.1
_MR_IMAGE_STORAGE = "1.2.840.10008.5.1.4.1.1.4"


@dataclass(frozen=True, eq=False)
class Frame:
    """One plane of a DICOM file, without its pixels."""

    path: Path
    header: pydicom.Dataset
    index: int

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
        return np.array(self.get("PlanePositionSequence", "ImagePositionPatient") or [], float)

    @cached_property
    def orientation(self) -> Array:
        return np.array(self.get("PlaneOrientationSequence", "ImageOrientationPatient") or [], float)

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
    """Every grey plane with a place in the patient, in a file or anywhere below a folder. Copies count once."""
    files = []
    for file in path.rglob("*") if path.is_dir() else [path]:
        if file.is_file() and not file.name.startswith("._"):
            files.append(file)
        if len(files) > MAX_FILES:
            raise InputError(f"{path} holds more than {MAX_FILES:,} files. Give the folder of one study or series.")
    frames: dict[tuple[object, ...], Frame] = {}
    for file in sorted(files):
        try:
            found = _frames_in(file)
        except Exception as error:  # pydicom raises a dozen types for a damaged file.
            raise damaged(file) from error
        for frame in found:
            identity = frame.header.get("SeriesInstanceUID"), frame.header.get("SOPInstanceUID")
            frames.setdefault((*identity, frame.index, *frame.position_lps), frame)
    return list(frames.values())


def _frames_in(file: Path) -> list[Frame]:
    named_as_dicom = file.suffix.lower() in {".dcm", ".ima"}
    try:
        header = pydicom.dcmread(file, stop_before_pixels=True, force=named_as_dicom)
    except InvalidDicomError:
        return []
    kind = header.get("SOPClassUID") or header.file_meta.MediaStorageSOPClassUID
    if kind == _MR_IMAGE_STORAGE and "Rows" not in header:
        raise EOFError
    if "Rows" not in header or header.get("SamplesPerPixel", 1) != 1:
        return []
    count = len(header.get("PerFrameFunctionalGroupsSequence") or [None])
    return [frame for frame in (Frame(file, header, index) for index in range(count)) if frame.is_placed]


def damaged(file: Path) -> InputError:
    return InputError(f"{file} is empty, cut short or damaged. Copy or export it again.")


def read_stored_pixels(frame: Frame) -> Array:
    """All the planes of the frame's file, shaped (frames, rows, columns), before any rescaling."""
    header = frame.header
    shape = (frame_count(header), header.Rows, header.Columns)
    check_voxel_count(math.prod(shape), frame.path)
    try:
        syntax = header.file_meta.get("TransferSyntaxUID") or pydicom.uid.ImplicitVRLittleEndian
        if not get_decoder(syntax).is_available:
            return _decode_with_itk(frame).reshape(shape)
        dataset = pydicom.dcmread(frame.path, force=True)
        dataset.file_meta.TransferSyntaxUID = syntax
        return dataset.pixel_array.reshape(shape)
    except Exception as error:
        raise damaged(frame.path) from error


def _decode_with_itk(frame: Frame) -> Array:
    """For lossless JPEG, which archives favour and pydicom cannot decode alone. ITK rescales; that is undone."""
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
        if error[:2].max() > 0.5 or error[2] > _MAX_OFF_GRID_VOXELS:
            raise InputError(
                f"{frame.path}: the slices are unevenly spaced or shifted sideways, so they form no regular volume. "
                "Resample the series in Slicer and save it as NRRD."
            )
    size = (first.header.Columns, first.header.Rows, int(slices.max()) + 1)
    check_voxel_count(math.prod(size), first.path)
    return VolumeGrid(size, index_to_lps), slices.tolist()
