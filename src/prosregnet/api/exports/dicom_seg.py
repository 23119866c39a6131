"""The result's labels as DICOM SEG, on the series that it was registered to."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from prosregnet.errors import InputError
from prosregnet.io.dicom.images import find_slices, read_dicom_image
from prosregnet.io.dicom.seg_writer import write_dicom_seg
from prosregnet.io.palette import label_colours, rgb_fractions
from prosregnet.io.volumes.segmentations import Segment
from prosregnet.io.volumes.sources import is_dicom
from prosregnet.io.volumes.volume import Volume, resample
from prosregnet.results.histology import HistologyResult
from prosregnet.results.showing.stamp import Stamp, stamp_of

# Converters may rescale a series, but leave the picture the same.
_LEAST_CORRELATION = 0.98
_MAX_COMMENT_BYTES = 10_240


def export_dicom_seg(result: HistologyResult, path: Path, source: Path | None, series: str | None) -> None:
    registered = result.record.mri
    folder = source or Path(result.record.inputs["mri"].path)
    if not is_dicom(folder):
        cause = "is not DICOM" if folder.exists() else "does not exist"
        raise InputError(f"A SEG refers to a DICOM series, and {folder} {cause}. Give the T2's folder with --source.")
    series = series or registered.series
    t2 = read_dicom_image(folder, series)[0]
    _check_same_scan(result.t2, t2, folder)
    colours = label_colours(result.record.labels)
    segments = [
        Segment(
            name,
            resample(Volume(result.label_mask(name), result.t2.grid), t2.grid, nearest=True),
            rgb_fractions(colours[name]),
        )
        for name in result.record.labels
    ]
    stamp = stamp_of(result)
    side = "" if stamp.side_confirmed else "SIDE UNCONFIRMED: "
    description = f"{side}{stamp.state.upper()}: Histology (research only)"
    roles, slices = result.record.classes, find_slices(folder, series)
    write_dicom_seg(path, segments, roles, t2.grid, slices, description, _comments(stamp))


def _comments(stamp: Stamp) -> str:
    """The stamp as JSON, with as many of its reasons as DICOM has room for."""
    kept = list(stamp.review)
    while len((text := stamp.model_dump_json()).encode()) > _MAX_COMMENT_BYTES and kept:
        kept.pop()
        stamp = stamp.model_copy(update={"review": [*kept, "There are more reasons in the result."]})
    return text


def _check_same_scan(registered: Volume, given: Volume, folder: Path) -> None:
    """A SEG takes its patient from the series, so the wrong folder would file cancer under another name."""
    covered = resample(replace(given, array=np.ones(given.grid.shape, bool)), registered.grid, nearest=True)
    own, found = registered.array[covered], resample(given, registered.grid, nearest=True)[covered]
    if covered.mean() < 0.9 or not (np.ptp(found) and np.corrcoef(own, found)[0, 1] >= _LEAST_CORRELATION):
        raise InputError(f"{folder} is not the T2 of this result, or lies elsewhere in the patient. Give that series.")
