"""The scans and masks in a folder's DICOM and volume files, described alike."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pydicom

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.histology.case.folder.ledger import Ledger
from prosregnet.histology.case.folder.names import names_along, says, stem_of, words_of
from prosregnet.io.dicom.frames import Frame, read_frames, read_headers
from prosregnet.io.dicom.segmentations import list_segments
from prosregnet.io.dicom.series import DicomSeries, b_value, group_series, split_stacks, unique_name
from prosregnet.io.volumes.segmentations import segment_names
from prosregnet.io.volumes.sources import VolumeSource
from prosregnet.io.volumes.volume import read_volume_and_header

_PLANES = ("sagittal", "coronal", "axial")
_THICK_SLICES = 1.5  # times the pixel
_MOST_MASK_VALUES = 32
_NEVER_USED = "t 1 ?w?|dce|dyn(amic)?|perf(usion)?|ktrans|ct|pet"


@dataclass(frozen=True, eq=False)
class Scan:
    name: str
    source: VolumeSource
    titles: list[str]
    """What it is called, the most telling first."""
    plane: str
    details: str
    header: pydicom.Dataset = field(default_factory=pydicom.Dataset)
    b_value: float | None = None


@dataclass(frozen=True, eq=False)
class Structure:
    """A label map, or one named segment."""

    name: str
    source: VolumeSource
    titles: list[str]
    values: tuple[int, ...] = ()
    details: str = ""


@dataclass
class Contents:
    scans: list[Scan] = field(default_factory=list)
    structures: list[Structure] = field(default_factory=list)
    slides: list[Path] = field(default_factory=list)
    """DICOM slides, each as its folder or as one of its files."""
    unreadable: dict[Path, InputError] = field(default_factory=dict)


def read_contents(dicom: list[Path], volumes: list[Path], ledger: Ledger) -> Contents:
    """Raises `InputError` if the DICOM files are of more than one patient."""
    contents = Contents()
    _add_dicom(dicom, contents, ledger)
    _add_volumes(volumes, contents, ledger)
    return contents


def _add_volumes(files: list[Path], contents: Contents, ledger: Ledger) -> None:
    for file in files:
        name = ledger.name(file)
        titles = names_along(Path(name))
        if says(_NEVER_USED, titles[0]) and not says("t 2 ?w?", titles[0]) and not ledger.wants(name):
            ledger.leave(name, "not a T2, ADC or diffusion scan")
            continue
        try:
            _add_volume(file, name, titles, contents)
        except InputError as error:
            contents.unreadable[file] = error


def _add_volume(file: Path, name: str, titles: list[str], contents: Contents) -> None:
    b_values = _b_values_beside(file)
    volume, header = read_volume_and_header(file)
    highest = int(np.argmax(b_values)) if volume.array.shape[3:] == (len(b_values),) else None
    if segments := segment_names(header):
        contents.structures += _segments(file, name, titles, segments)
    elif (values := _label_values(volume.array)) is not None:
        contents.structures.append(Structure(name, VolumeSource(path=file), titles, values))
    elif volume.array.ndim > 3 and highest is None and not says("t 2", titles[0]):
        raise InputError(f"{file} holds several volumes, and no .bval file says what they are.")
    else:
        spacing, direction = volume.grid.spacing_mm, volume.grid.direction
        across = int(spacing.argmax()) if spacing.max() > _THICK_SLICES * np.median(spacing) else None
        # A file's axis order says nothing of how a scan with cubic voxels was taken.
        plane = "axial" if across is None else _plane(direction[:, across])
        source = VolumeSource(path=file, volume=highest)
        details = _details(plane, volume.grid.size, spacing.min())
        contents.scans.append(Scan(name, source, titles, plane, details, b_value=max(b_values, default=None)))


def _b_values_beside(file: Path) -> list[float]:
    """From the `.bval` file that dcm2niix writes."""
    listed = file.with_name(f"{stem_of(file)}.bval")
    try:
        return [float(word) for word in listed.read_bytes().split()] if listed.is_file() else []
    except ValueError as error:
        raise InputError(f"{listed} is not a list of b-values. Convert the series again.") from error


def _label_values(voxels: Array) -> tuple[int, ...] | None:
    if len(np.unique(voxels.ravel()[:: max(1, voxels.size // 10_007)])) > _MOST_MASK_VALUES:
        return None
    values = np.unique(voxels[np.nan_to_num(voxels) != 0])
    is_labels = len(values) <= _MOST_MASK_VALUES and (len(values) == 1 or np.all(values == np.round(values)))
    return tuple(int(value) for value in values) if is_labels else None


def _segments(file: Path, name: str, titles: list[str], segments: list[str]) -> Iterator[Structure]:
    for segment in segments:
        # A file's name speaks for its segment only if it has no other.
        own = [segment, *titles] if len(segments) == 1 else [segment]
        yield Structure(f"{name}, segment {segment}", VolumeSource(path=file, segment=(segment,)), own)


def _add_dicom(files: list[Path], contents: Contents, ledger: Ledger) -> None:
    frames: list[Frame] = []
    headers: dict[Path, pydicom.Dataset] = {}
    for file in files:
        try:
            found = read_frames(file)
            headers.update([(file, found[0].header)] if found else read_headers(file))
            if file in headers and headers[file].get("Modality") in ("SEG", "RTSTRUCT"):
                name = ledger.name(file)
                contents.structures += _segments(file, name, names_along(Path(name)), [*list_segments(file).values()])
            else:
                frames += found
        except InputError as error:
            contents.unreadable[file] = error
    _refuse_several_patients(headers, ledger)

    slides: dict[str, Path] = {}
    for file, header in headers.items():
        if header.get("Modality") == "SM":
            slides.setdefault(str(header.get("SeriesInstanceUID")), file)
    folders = [file.parent for file in slides.values()]
    for file in slides.values():
        contents.slides.append(
            file.parent if folders.count(file.parent) == 1 and file.parent != ledger.folder else file
        )
    contents.scans += _dicom_scans(frames, ledger)


def _refuse_several_patients(headers: dict[Path, pydicom.Dataset], ledger: Ledger) -> None:
    for keyword in ("PatientID", "PatientName", "PatientBirthDate"):
        firsts: dict[tuple[str, ...], Path] = {}
        for file, header in headers.items():
            if identity := words_of(str(header.get(keyword) or "")):
                firsts.setdefault(identity, file)
        if len(firsts) > 1:
            raise InputError(
                f"{ledger.folder} holds DICOM files of {len(firsts)} patients, by their {keyword}: "
                f"{', '.join(ledger.name(file) for file in list(firsts.values())[:5])}. "
                "Give each patient a folder, or use `prosregnet new --leave-out PATH`."
            )


def _dicom_scans(frames: list[Frame], ledger: Ledger) -> Iterator[Scan]:
    whole = {_home_of(series): series for series in group_series(frames)}
    stacks = {home: split_stacks(DicomSeries(_without_copies(series))) for home, series in whole.items()}
    holders = {home: {frame.path.parent for frame in series.frames} for home, series in whole.items()}
    for (folder, uid), own in stacks.items():
        near = [home for home in stacks if any(each.is_relative_to(folder) for each in holders[home])]
        options = [stack for home in near for stack in stacks[home]]
        for stack in own:
            first, series = stack.frames[0], unique_name(stack, options) if len(options) > 1 else None
            place = ledger.name(folder)
            name = place if series is None else f"{place}, series {series}".removeprefix("., ")
            if stack.tag("Modality") not in ("MR", "") or series == "":
                ledger.leave(name or uid, "not an MR series that can be read")
                continue
            # A folder's name speaks for a series only if it holds no other.
            titles = [stack.tag("SeriesDescription") or stack.tag("ProtocolName")]
            titles += names_along(Path(place))[:2] if len(near) == 1 else []
            plane, size = _plane(first.normal), (first.header.Columns, first.header.Rows, len(stack.frames))
            details = [titles[0], _details(plane, size, first.pixel_spacing_mm.min()), stack.tag("StudyDate")]
            source, b_values = VolumeSource(path=folder, series=series), {b_value(frame) for frame in stack.frames}
            stated = float(b_value(first)) if len(b_values) == 1 and b_value(first) else None
            yield Scan(name, source, titles, plane, ", ".join(filter(None, details)), first.header, stated)


def _identity(frame: Frame) -> tuple[object, ...]:
    return frame.header.get("SOPInstanceUID"), frame.index, *frame.position_lps


def _without_copies(series: DicomSeries) -> list[Frame]:
    return list({_identity(frame): frame for frame in series.frames}.values())


def _home_of(series: DicomSeries) -> tuple[Path, str]:
    """The smallest folder that holds all of a series, and its UID."""
    held = defaultdict(set)
    for frame in series.frames:
        held[frame.path.parent].add(_identity(frame))
    count = len(_without_copies(series))
    complete = (folder for folder, identities in held.items() if len(identities) == count)
    return next(complete, Path(os.path.commonpath(list(held)))), series.tag("SeriesInstanceUID")


def _plane(normal: Array) -> str:
    return _PLANES[int(np.abs(normal).argmax())]


def _details(plane: str, size: tuple[int, ...], pixel_mm: float) -> str:
    return f"{plane}, {' × '.join(map(str, size))} voxels, {pixel_mm:.2g} mm"
