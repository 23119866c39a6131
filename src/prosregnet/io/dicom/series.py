"""Sorting DICOM frames into series, and choosing one."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from prosregnet.errors import InputError
from prosregnet.io.dicom.frames import SAME_POSITION_MM, Frame

# Where Siemens, GE and Philips keep the b-value: group, owner of the private block, element in it.
_PRIVATE_B_VALUES = (
    (0x0019, "SIEMENS MR HEADER", 0x0C),
    (0x0043, "GEMS_PARM_01", 0x39),
    (0x2001, "Philips Imaging DD 001", 0x03),
)
_GE_B_VALUE_OFFSET = 1_000_000_000


@dataclass(frozen=True, eq=False)
class DicomSeries:
    """One stack of frames. `part` tells apart the stacks of a series that has several, such as "b=1400"."""

    frames: Sequence[Frame]
    part: str = ""

    def tag(self, keyword: str) -> str:
        value = self.frames[0].header.get(keyword)
        return "" if value is None else str(value).strip()

    @property
    def names(self) -> list[str]:
        """What a case file may call it, shortest first."""
        wholes = [name for key in ("SeriesNumber", "SeriesDescription", "SeriesInstanceUID") if (name := self.tag(key))]
        return [*(f"{name} {self.part}" for name in wholes if self.part), *wholes]

    def answers_to(self, name: str) -> bool:
        return name.strip().casefold() in (own.casefold() for own in self.names)


def group_series(frames: Sequence[Frame]) -> list[DicomSeries]:
    """Frames by series, in order of series number."""
    groups = _grouped(frames, lambda frame: str(frame.header.get("SeriesInstanceUID"))).values()
    return [DicomSeries(group) for group in sorted(groups, key=lambda g: int(g[0].header.get("SeriesNumber") or 0))]


def split_stacks(series: DicomSeries) -> list[DicomSeries]:
    """Part a series that mixes planes, or that covers each position once for every b-value, echo or time."""
    planes: list[list[Frame]] = []
    for frame in series.frames:
        plane = next((plane for plane in planes if _same_plane(plane[0], frame)), None)
        if plane is None:
            planes.append([frame])
        else:
            plane.append(frame)
    # A lone picture in another plane is the scout that some scanners file with the series.
    planes = [plane for plane in planes if len(plane) > 1] or planes
    parts = {f"stack={n + 1}" if len(planes) > 1 else "": plane for n, plane in enumerate(planes)}
    for key, read in _DISTINCTIONS.items():
        for part, frames in list(parts.items()):
            if has_repeats(frames) and len(groups := _grouped(frames, read)) > 1:
                del parts[part]
                parts |= {f"{part} {key}={value}".strip(): group for value, group in groups.items()}
    return [DicomSeries(frames, part) for part, frames in parts.items()]


def choose_series(path: Path, options: Sequence[DicomSeries], wanted: str | None) -> DicomSeries:
    found = [series for series in options if wanted is None or series.answers_to(wanted)]
    if len(found) == 1:
        return found[0]
    if wanted is None:
        cause = "holds several series"
    else:
        cause = f"has {'several series that match' if found else 'no series'} {wanted!r}"
    lines = [f"  {describe_choice(series, options)}" for series in found or options]
    raise InputError("\n".join([f'{path} {cause}. Choose one with {{"path": ..., "series": ...}}:', *lines]))


def unique_name(series: DicomSeries, options: Sequence[DicomSeries]) -> str:
    """The shortest name that chooses this series and no other."""
    return next((name for name in series.names if sum(other.answers_to(name) for other in options) == 1), "")


def describe_choice(series: DicomSeries, options: Sequence[DicomSeries]) -> str:
    description = series.tag("SeriesDescription") or "no description"
    return f'"{unique_name(series, options)}": {description}, {len(series.frames)} images'


def has_repeats(frames: Sequence[Frame]) -> bool:
    return bool(np.any(np.diff(sorted(frame.height_mm for frame in frames)) < SAME_POSITION_MM))


def _same_plane(first: Frame, second: Frame) -> bool:
    return (
        (first.header.Rows, first.header.Columns) == (second.header.Rows, second.header.Columns)
        and np.allclose(first.orientation, second.orientation, atol=1e-3)
        and np.allclose(first.pixel_spacing_mm, second.pixel_spacing_mm, atol=1e-4)
    )


def _grouped(frames: Sequence[Frame], key: Callable[[Frame], str]) -> dict[str, list[Frame]]:
    groups = defaultdict(list)
    for frame in frames:
        groups[key(frame)].append(frame)
    return groups


def b_value(frame: Frame) -> str:
    value = frame.get("MRDiffusionSequence", "DiffusionBValue")
    for group, owner, element in _PRIVATE_B_VALUES:
        if value is None and owner in frame.header.private_creators(group):
            block = frame.header.private_block(group, owner)
            value = block[element].value if element in block else None
    try:
        # Anonymisers often leave private numbers as raw text.
        number = float(value.split(b"\\")[0] if isinstance(value, bytes) else np.ravel(value)[0])
    except (TypeError, ValueError):
        return ""
    return f"{number % _GE_B_VALUE_OFFSET:g}"


_DISTINCTIONS: dict[str, Callable[[Frame], str]] = {
    "b": b_value,
    "echo": lambda frame: (
        f"{float(frame.get('MREchoSequence', 'EffectiveEchoTime') or frame.header.get('EchoTime') or 0):g}"
    ),
    "type": lambda frame: "/".join(
        list(frame.get("MRImageFrameTypeSequence", "FrameType") or frame.header.get("ImageType") or [])[2:]
    ),
    "time": lambda frame: str(
        frame.get("FrameContentSequence", "TemporalPositionIndex")
        or frame.header.get("TemporalPositionIdentifier")
        or frame.header.get("AcquisitionNumber")
    ),
}
