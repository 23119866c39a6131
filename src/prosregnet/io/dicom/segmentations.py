"""Masks from DICOM SEG: binary, fractional or label map, with or without their empty frames.

highdicom's `get_volume` raises on a file that states no slice thickness, and knows nothing of the scan's slices.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pydicom

from prosregnet.errors import InputError
from prosregnet.geometry.affine import apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.dicom.frames import (
    MAX_OFF_GRID_VOXELS,
    SAME_POSITION_MM,
    Frame,
    SeriesGrid,
    frames_of,
    read_headers,
    read_stored_pixels,
    stack,
)
from prosregnet.io.dicom.series import DicomSeries, choose_series, group_series
from prosregnet.io.dicom.structure_sets import fill_structures, structure_names
from prosregnet.io.volumes.segmentations import choose_segments
from prosregnet.io.volumes.volume import Volume


def list_segments(path: Path, series: str | None = None) -> dict[int, str]:
    """The name of each segment of a SEG, or each structure of an RTSTRUCT, by its number."""
    return _names_in(_find_segmentation(path, series)[0].header)


def read_dicom_segments(
    path: Path, series: str | None, wanted: Sequence[str] | None, values: Sequence[int] | None, scan: VolumeGrid
) -> Volume:
    """The segments or structures chosen by name or number, joined. `scan` is the grid that the mask is meant for."""
    frames = _find_segmentation(path, series)
    header = frames[0].header
    names = _names_in(header)
    chosen = [[*names][place] for place in choose_segments(path, [*names.values()], [*names], wanted, values)]
    if header.Modality == "RTSTRUCT":
        return fill_structures(path, header, chosen, scan)
    grid, slices = _place(frames, scan)
    stored = read_stored_pixels(frames[0])
    half = (header.get("MaximumFractionalValue") or 1) / 2
    mask = np.zeros(grid.shape, bool)
    for frame, k in zip(frames, slices, strict=True):
        if header.SegmentationType == "LABELMAP":
            mask[k] |= np.isin(stored[frame.index], chosen)
        elif frame.get("SegmentIdentificationSequence", "ReferencedSegmentNumber") in chosen:
            mask[k] |= stored[frame.index] >= half
    return Volume(mask, grid, str(header.get("FrameOfReferenceUID") or "") or None)


def _find_segmentation(path: Path, series: str | None) -> Sequence[Frame]:
    headers = [(file, header) for file, header in read_headers(path) if header.get("Modality") in ("SEG", "RTSTRUCT")]
    options: list[DicomSeries] = group_series([frame for each in headers for frame in frames_of(*each)])
    if not options:
        raise InputError(f"{path} holds no DICOM segmentation (SEG) or structure set (RTSTRUCT). Give one, or a mask.")
    frames = choose_series(path, options, series).frames
    if len(files := {frame.path.name for frame in frames}) > 1:
        raise InputError(f"{path} holds several segmentations: {', '.join(sorted(files))}. Give one of the files.")
    if not _names_in(frames[0].header):
        raise InputError(f"{path} lists no segments or structures. Export it again.")
    return frames


def _names_in(header: pydicom.Dataset) -> dict[int, str]:
    segments = [each for each in header.get("SegmentSequence") or [] if each.SegmentNumber != 0]
    return {int(each.SegmentNumber): str(each.get("SegmentLabel", "")) for each in segments} or structure_names(header)


def _place(frames: Sequence[Frame], scan: VolumeGrid) -> tuple[VolumeGrid, list[int]]:
    """A frame belongs on the slice that it refers to. Empty frames are left out, so their gaps say nothing."""
    path, header = frames[0].path, frames[0].header
    named = [_slice_referred_to(frame, scan) for frame in frames]
    slices = [k for k in named if k is not None]
    placed = [frame for frame in frames if frame.is_placed]
    if len(slices) == len(frames) and len(placed) == len(frames):
        heights = apply_affine(scan.lps_to_index, [frame.position_lps for frame in frames])[:, 2]
        if _has_pixels_of(frames[0], scan) and np.abs(heights - slices).max() > 0.75:
            raise InputError(f"{path} has frames that lie away from the slices that they refer to. Export it again.")
    if len(placed) < len(frames):
        if len(slices) < len(frames) or (header.Columns, header.Rows) != scan.size[:2]:
            raise InputError(
                f"{path} places its frames only by the images that they refer to. "
                "Give the scan as the DICOM series that it was drawn on."
            )
        return scan, slices
    return stack(frames, _slice_step_mm(frames, scan))


def _sources_of(frame: Frame) -> Sequence[pydicom.Dataset]:
    return frame.get("DerivationImageSequence", "SourceImageSequence") or []


def _slice_referred_to(frame: Frame, scan: VolumeGrid) -> int | None:
    if not isinstance(scan, SeriesGrid) or len(sources := _sources_of(frame)) != 1:
        return None
    numbers = np.ravel(sources[0].get("ReferencedFrameNumber") or 1)
    return scan.slice_of.get((sources[0].get("ReferencedSOPInstanceUID"), int(numbers[0]) - 1))


def _has_pixels_of(frame: Frame, scan: VolumeGrid) -> bool:
    """Whether the frame is parallel to slices of the scan, and has their pixel size."""
    in_plane = np.abs(frame.normal @ scan.direction) < 0.01
    sizes_mm = np.sort(scan.spacing_mm[in_plane])
    return len(sizes_mm) == 2 and np.allclose(sizes_mm, np.sort(frame.pixel_spacing_mm), rtol=1e-3)


def _slice_step_mm(frames: Sequence[Frame], scan: VolumeGrid) -> float:
    first = frames[0]
    stated_mm = [size for size in (first.stated_step_mm, first.thickness_mm) if size > 0]
    alignment = np.abs(first.normal @ scan.direction)
    axis = int(alignment.argmax())
    heights = apply_affine(scan.lps_to_index, [frame.position_lps for frame in frames])[:, axis]
    if alignment[axis] > 0.9999 and np.abs(heights - np.rint(heights)).max() <= MAX_OFF_GRID_VOXELS:
        scan_mm = float(scan.spacing_mm[axis])
        is_drawn_on_scan = _sources_of(first) and _has_pixels_of(first, scan)
        if is_drawn_on_scan or min(stated_mm, default=0) < 1.5 * scan_mm:
            return _step_near(scan_mm, frames)
    if not stated_mm:
        raise InputError(
            f"{first.path} states no slice thickness, and its frames do not lie on the scan's slices. "
            "Give the series that it was drawn on."
        )
    return _step_near(stated_mm[0], frames)


def _step_near(about_mm: float, frames: Sequence[Frame]) -> float:
    """The step of which every gap between frames is a whole number."""
    gaps_mm = np.diff(sorted(frame.height_mm for frame in frames))
    gaps_mm = gaps_mm[gaps_mm > SAME_POSITION_MM]
    if not len(gaps_mm):
        return about_mm
    least_mm = float(gaps_mm.min())
    step_mm = about_mm if np.allclose(gaps_mm, np.rint(gaps_mm / about_mm) * about_mm, atol=0.05 * about_mm) else None
    step_mm = step_mm or least_mm / max(1, round(least_mm / about_mm))
    return float(gaps_mm.sum() / round(gaps_mm.sum() / step_mm))
