"""Masks from DICOM SEG: binary, fractional or label map, with or without their empty frames."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from prosregnet.errors import InputError
from prosregnet.io.dicom.frames import SAME_POSITION_MM, Frame, read_frames, read_stored_pixels, stack
from prosregnet.io.dicom.series import choose_series, group_series
from prosregnet.io.volumes.segmentations import choose_segments
from prosregnet.io.volumes.volume import Volume


def read_dicom_segments(
    path: Path, series: str | None, wanted: Sequence[str] | None, values: Sequence[int] | None
) -> Volume:
    """The segments chosen by label or number, joined, on a grid through the file's own frames."""
    options = group_series([frame for frame in read_frames(path) if frame.header.get("Modality") == "SEG"])
    if not options:
        raise InputError(
            f"{path} is not a DICOM segmentation (SEG) of a volume. Convert RT structure sets to .seg.nrrd in Slicer."
        )
    frames = choose_series(path, options, series).frames
    if len(files := {frame.path.name for frame in frames}) > 1:
        raise InputError(f"{path} holds several segmentations: {', '.join(sorted(files))}. Give one of the files.")
    header = frames[0].header
    segments = [segment for segment in header.SegmentSequence if segment.SegmentNumber != 0]
    numbers = [int(segment.SegmentNumber) for segment in segments]
    names = [str(segment.get("SegmentLabel", "")) for segment in segments]
    chosen = [numbers[place] for place in choose_segments(path, names, numbers, wanted, values)]

    grid, slices = stack(frames, _slice_step_mm(frames))
    stored = read_stored_pixels(frames[0])
    half = (header.get("MaximumFractionalValue") or 1) / 2
    mask = np.zeros(grid.shape, bool)
    for frame, k in zip(frames, slices, strict=True):
        if header.SegmentationType == "LABELMAP":
            mask[k] |= np.isin(stored[frame.index], chosen)
        elif frame.get("SegmentIdentificationSequence", "ReferencedSegmentNumber") in chosen:
            mask[k] |= stored[frame.index] >= half
    return Volume(mask, grid, str(header.get("FrameOfReferenceUID") or "") or None)


def _slice_step_mm(frames: Sequence[Frame]) -> float:
    """Empty frames are left out, so the least gap may span several slices; the tags say about how many."""
    stated_mm = frames[0].stated_step_mm or frames[0].thickness_mm
    gaps_mm = np.diff(sorted(frame.height_mm for frame in frames))
    gaps_mm = gaps_mm[gaps_mm > SAME_POSITION_MM]
    if not len(gaps_mm):
        return stated_mm or 1.0
    least_mm = float(gaps_mm.min())
    step_mm = least_mm / max(1, round(least_mm / (stated_mm or least_mm)))
    return float(gaps_mm.sum() / round(gaps_mm.sum() / step_mm))
