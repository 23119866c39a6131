"""MR and ultrasound series from DICOM, ordered by position and in the units that their tags give."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import numpy as np

from prosregnet.errors import InputError
from prosregnet.io.dicom.frames import (
    SAME_POSITION_MM,
    Frame,
    SeriesGrid,
    frame_count,
    read_frames,
    read_headers,
    read_stored_pixels,
    rescale_of,
    stack,
)
from prosregnet.io.dicom.series import (
    DicomSeries,
    choose_series,
    describe_choice,
    group_series,
    has_repeats,
    split_stacks,
    unique_name,
)
from prosregnet.io.volumes.volume import Volume

_GAP_IN_STEPS = 1.5


def list_series(path: Path) -> dict[str, str]:
    """For each image series below a folder, the `series` that chooses it and a line that describes it."""
    options = _image_series(path)
    return {unique_name(series, options): describe_choice(series, options) for series in options}


def find_slices(path: Path, series: str | None) -> list[Frame]:
    """The frames of one series, in the order of the volume's slices."""
    frames = choose_series(path, _image_series(path), series).frames
    return sorted(frames, key=lambda frame: frame.height_mm)


def read_dicom_image(path: Path, series: str | None) -> tuple[Volume, str]:
    """A series and its units, which are empty unless the files state them."""
    frames = find_slices(path, series)
    grid, _ = stack(frames, _slice_step_mm(path, frames))
    by_file: dict[Path, list[int]] = defaultdict(list)
    for k, frame in enumerate(frames):
        by_file[frame.path].append(k)
    planes = {}
    for slices in by_file.values():
        stored = read_stored_pixels(frames[slices[0]])
        for k in slices:
            slope, intercept, units = _value_mapping(frames[k])
            plane = stored[frames[k].index]
            planes[k] = plane if plane.ndim == 3 else (plane * slope + intercept).astype(np.float32)
    array = np.stack([planes.pop(k) for k in range(len(frames))])
    if array.ndim == 3 and np.array_equal(whole := np.clip(array, -(2**15), 2**15 - 1).astype(np.int16), array):
        array = whole
    slice_of = {(frame.header.get("SOPInstanceUID"), frame.index): k for k, frame in enumerate(frames)}
    frame_of_reference = str(frames[0].header.get("FrameOfReferenceUID") or "") or None
    grid = SeriesGrid(grid.size, grid.index_to_lps, slice_of)
    return Volume(array, grid, frame_of_reference, frames[0].axes_are_stated, _patient_digest(frames[0])), units


def _patient_digest(frame: Frame) -> str | None:
    given = (str(frame.header.get(key) or "").strip(" ^").casefold() for key in ("PatientID", "PatientName"))
    return next((hashlib.sha256(text.encode()).hexdigest() for text in given if text), None)


def _image_series(path: Path) -> list[DicomSeries]:
    frames = read_frames(path)
    if path.is_file() and frames and frame_count(frames[0].header) == 1:
        # One slice stands for its series, as it does in viewers.
        uid = frames[0].header.get("SeriesInstanceUID")
        frames = [frame for frame in read_frames(path.parent) if frame.header.get("SeriesInstanceUID") == uid]
    elif path.is_file() and frames and frames[0].header.get("Modality") == "MR":
        frames = _with_other_parts(frames)
    images = [frame for frame in frames if frame.header.get("Modality") != "SEG"]
    if not images:
        if any(header.get("Modality") == "US" for _, header in read_headers(path)):
            raise InputError(
                f"{path} holds ultrasound that does not state a voxel size, or only single pictures. "
                "Export the 3D volume as Enhanced US Volume, NRRD or NIfTI."
            )
        raise InputError(f"{path} holds no DICOM images with a position. Give the series' folder, or a volume file.")
    return [part for series in group_series(images) for part in split_stacks(series)]


def _with_other_parts(frames: list[Frame]) -> list[Frame]:
    """An enhanced series may be cut into several files. Files that repeat its slices are other volumes instead."""
    header, beside = frames[0].header, []
    for file in filter(Path.is_file, sorted(frames[0].path.parent.iterdir())):
        with suppress(InputError):
            beside += read_frames(file)
    for key in filter(header.get, ("ConcatenationUID", "SeriesInstanceUID")):
        parts = [frame for frame in beside if frame.header.get(key) == header.get(key)]
        if key == "ConcatenationUID" or not has_repeats(parts):
            return parts or frames
    return frames


def _slice_step_mm(path: Path, frames: Sequence[Frame]) -> float:
    """The distance between slices, once it is sure that none is missing or doubled."""
    stated_mm = frames[0].stated_step_mm
    if len(frames) == 1:
        if not (stated_mm or frames[0].thickness_mm):
            raise InputError(f"{path} is a single slice that states no thickness. Give the whole series.")
        return stated_mm or frames[0].thickness_mm
    gaps_mm = np.diff([frame.height_mm for frame in frames])
    if gaps_mm.min() < SAME_POSITION_MM:
        first, second = frames[int(gaps_mm.argmin()) :][:2]
        if first.path == second.path and not first.has_own_position:
            raise InputError(
                f"{first.path} has {frame_count(first.header)} frames, but one position and no spacing between them, "
                "so it may be a film rather than a volume. Export it with its slice spacing, or as NRRD or NIfTI."
            )
        raise InputError(f"{path}: {first.name} and {second.name} lie at the same position. Keep one image for each.")
    step_mm = float(gaps_mm.min())
    # With every other slice gone the gaps are even, and only the tags show it.
    numbers = sorted(int(frame.header.get("InstanceNumber") or 0) for frame in frames)
    if stated_mm and step_mm > _GAP_IN_STEPS * stated_mm and np.diff(numbers).min() > 1:
        step_mm = stated_mm
    missing = [
        _describe_gap(below, above, gap_mm, step_mm)
        for (below, above), gap_mm in zip(pairwise(frames), gaps_mm, strict=True)
        if gap_mm > _GAP_IN_STEPS * step_mm
    ]
    if missing:
        raise InputError(f"{path}: {'; '.join(missing)}. Export the whole series again.")
    return float(gaps_mm.mean())


def _describe_gap(below: Frame, above: Frame, gap_mm: float, step_mm: float) -> str:
    count = round(gap_mm / step_mm) - 1
    first, last = sorted((below, above), key=lambda frame: int(frame.header.get("InstanceNumber") or 0))
    low, high = (int(frame.header.get("InstanceNumber") or 0) for frame in (first, last))
    what = "a slice is" if count == 1 else f"{count} slices are"
    if high - low == count + 1:
        what = f"slice {low + 1} (by instance number) is" if count == 1 else f"slices {low + 1} to {high - 1} are"
    return f"{what} missing between {first.name} and {last.name}, which lie {gap_mm:.3g} mm apart, not {step_mm:.3g}"


def _value_mapping(frame: Frame) -> tuple[float, float, str]:
    """Slope, intercept and units. A real-world mapping that has units takes the place of the rescale tags."""
    group = "RealWorldValueMappingSequence"
    source = frame.header.get(group)[0].get if frame.header.get(group) else lambda key: frame.get(group, key)
    codes = source("MeasurementUnitsCodeSequence")
    if codes and source("RealWorldValueSlope") and codes[0].get("CodeValue") not in {None, "1"}:
        return float(source("RealWorldValueSlope")), float(source("RealWorldValueIntercept") or 0), codes[0].CodeValue
    units = str(frame.get("PixelValueTransformationSequence", "RescaleType") or "")
    return *rescale_of(frame), "" if units.lower() in {"us", "normalized", "no units"} else units
