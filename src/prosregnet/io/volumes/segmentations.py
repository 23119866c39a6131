"""Label maps and Slicer's `.seg.nrrd`: choosing a structure from one, and writing overlapping segments.

slicerio drops every letter beyond ASCII from a segment's name on reading, and cannot write one.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, Mask, affine_from, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.class_names import class_key
from prosregnet.io.volumes.nrrd import write_nrrd
from prosregnet.io.volumes.volume import read_volume_and_header

_MAX_LISTED_VALUES = 32
_MAX_SEGMENTS_IN_LAYER = 255


@dataclass(frozen=True, eq=False)
class Segment:
    """A named mask indexed `[k, j, i]`. `colour` is red, green and blue from 0 to 1."""

    name: str
    mask: Mask
    colour: tuple[float, float, float]


def select_values(path: Path, labels: Array, values: Sequence[int] | None) -> Mask:
    """The voxels of a label map that hold one of `values`, or its only structure."""
    if labels.ndim != 3:
        raise InputError(f"{path} has several values in each voxel. Give a label map, or choose one with `volume`.")
    labels = np.nan_to_num(labels, copy=False)
    marked: Mask = labels != 0
    present = np.unique(labels[marked])
    if values is None and len(present) <= 1:
        return marked
    if len(present) > 1 and (len(present) > 255 or np.any(present != np.round(present))):
        raise InputError(f"{path} holds intensities or probabilities, not labels. Give a mask, or threshold it first.")
    listed = ", ".join(f"{value:g}" for value in present[:_MAX_LISTED_VALUES]) or "none"
    if not values:
        raise InputError(
            f'{path} holds several labels: {listed}. Choose with {{"path": ..., "value": {present[0]:g}}}, '
            "or give a list of values to join."
        )
    if not np.isin(values, present).any():
        raise InputError(f"{path} has no label {' or '.join(map(str, values))}. Its values are: {listed}.")
    return np.isin(labels, values)


def choose_segments(
    path: Path, names: Sequence[str], numbers: Sequence[int], wanted: Sequence[str] | None, values: Sequence[int] | None
) -> list[int]:
    """The places in `names` of the segments asked for by name or by number, or of the only one."""
    listed = ", ".join(f'"{name}" (value {number})' for name, number in zip(names, numbers, strict=True))
    asked: Sequence[str | int] | None = wanted or values
    if not asked:
        if len(names) == 1:
            return [0]
        raise InputError(
            f'{path} holds several segments: {listed}. Choose with {{"path": ..., "segment": "{names[0]}"}}, '
            "or give a list of names to join."
        )
    chosen = []
    for one in asked:
        found = [place for place, pair in enumerate(zip(names, numbers, strict=True)) if one in pair]
        if not found and isinstance(one, str):
            found = [place for place, name in enumerate(names) if class_key(name) == class_key(one)]
        if len(found) != 1:
            cause = "several segments that match" if found else "no segment"
            raise InputError(f"{path} has {cause} {one!r}. Choose by `segment` or `value` from: {listed}.")
        chosen += found
    return chosen


def select_segments(
    path: Path, layers: Array, header: Mapping[str, str], wanted: Sequence[str] | None, values: Sequence[int] | None
) -> Mask:
    """The chosen segments of a `.seg.nrrd`, joined."""
    fields = _segment_fields(header)
    numbers = [int(field["LabelValue"]) for field in fields]
    chosen = choose_segments(path, segment_names(header), numbers, wanted, values)
    joined: Mask = np.any([_segment_mask(path, layers, fields[place]) for place in chosen], axis=0)
    return joined


def read_segments(path: Path) -> tuple[list[Segment], VolumeGrid]:
    """Every segment of a `.seg.nrrd`, on the file's own grid, which may be a cropped part of its image's."""
    volume, header = read_volume_and_header(path)
    segments = []
    for field in _segment_fields(header):
        red, green, blue = map(float, field["Color"].split())
        segments.append(Segment(field["Name"], _segment_mask(path, volume.array, field), (red, green, blue)))
    return segments, volume.grid


def segment_names(header: Mapping[str, str]) -> list[str]:
    return [field["Name"] for field in _segment_fields(header)]


def _segment_fields(header: Mapping[str, str]) -> list[dict[str, str]]:
    """Files from before Slicer 4.11 state no layer or value: each segment there has a layer to itself."""
    places = takewhile(lambda place: f"Segment{place}_ID" in header or f"Segment{place}_Name" in header, count())
    fields = []
    for place in places:
        defaults = {"Name": f"Segment_{place + 1}", "Layer": str(place), "LabelValue": "1", "Color": "0.5 0.5 0.5"}
        fields.append({key: header.get(f"Segment{place}_{key}", default) for key, default in defaults.items()})
    return fields


def _segment_mask(path: Path, layers: Array, field: Mapping[str, str]) -> Mask:
    layers = layers.reshape(*layers.shape[:3], -1)
    if not 0 <= int(field["Layer"]) < layers.shape[3]:
        raise InputError(f'{path} lacks the layer of its segment "{field["Name"]}". Save it again from Slicer.')
    mask: Mask = layers[..., int(field["Layer"])] == int(field["LabelValue"])
    return mask


def write_segments(
    segments: Sequence[Segment], grid: VolumeGrid, path: Path, *, state: str = "", review: Sequence[str] = ()
) -> None:
    """Write masks on `grid` as a `.seg.nrrd`, cropped to what they cover, in as few layers as their overlaps allow.

    A result's `state` and `review` go in the header, and in each segment's tags, which Slicer keeps when it saves.
    """
    doubts = {"ProsRegNet_State": str(state), "ProsRegNet_Review": " ".join(review)} if state else {}
    tags = "".join(f"{key}:{text.replace('|', '/')}|" for key, text in doubts.items())
    boxes = [_bounding_box(segment.mask) for segment in segments]
    filled = np.array([box for box in boxes if box is not None] or [[(0, 1)] * 3])
    start, stop = filled[:, :, 0].min(axis=0), filled[:, :, 1].max(axis=0)
    crop = tuple(map(slice, start, stop))

    layers = [np.zeros(stop - start, np.uint8)]
    last_values = [0]
    fields: dict[str, object] = {**doubts}
    for place, (segment, box) in enumerate(zip(segments, boxes, strict=True)):
        mask = segment.mask[crop].astype(bool, copy=False)
        free = (
            n for n, layer in enumerate(layers) if last_values[n] < _MAX_SEGMENTS_IN_LAYER and not layer[mask].any()
        )
        layer = next(free, len(layers))
        if layer == len(layers):
            layers.append(np.zeros_like(layers[0]))
            last_values.append(0)
        last_values[layer] += 1
        layers[layer][mask] = last_values[layer]
        extent = [(0, -1)] * 3 if box is None else (np.array(box) - start[:, None] - (0, 1))[::-1]
        fields |= {
            f"Segment{place}_ID": f"Segment_{place + 1}",
            f"Segment{place}_Name": segment.name,
            f"Segment{place}_NameAutoGenerated": 0,
            f"Segment{place}_Color": _spaced(segment.colour),
            f"Segment{place}_ColorAutoGenerated": 0,
            f"Segment{place}_Layer": layer,
            f"Segment{place}_LabelValue": last_values[layer],
            f"Segment{place}_Extent": _spaced(extent),
            f"Segment{place}_Tags": tags or "|",
        }
    reference = [*grid.index_to_lps * [[-1], [-1], [1], [1]], [end for n in grid.size for end in (0, n - 1)]]
    geometry = "".join(f"{number:.17g};" for row in reference for number in row)
    fields |= {
        "Segmentation_MasterRepresentation": "Binary labelmap",
        "Segmentation_ContainedRepresentationNames": "Binary labelmap|",
        "Segmentation_ConversionParameters": f"Reference image geometry|{geometry}|The image's grid, in RAS.&",
        "Segmentation_ReferenceImageExtentOffset": _spaced(start[::-1]),
    }
    corner_lps = apply_affine(grid.index_to_lps, start[::-1])
    cropped = VolumeGrid(layers[0].shape[::-1], affine_from(grid.index_to_lps[:3, :3], corner_lps))
    write_nrrd(np.stack(layers, axis=-1) if layers[1:] else layers[0], cropped, path, "list", fields)


def _bounding_box(mask: Mask) -> list[tuple[int, int]] | None:
    """Start and stop along `k, j, i`."""
    from_above = np.asarray(mask.any(axis=0))
    used = [np.flatnonzero(line) for line in (mask.any(axis=(1, 2)), from_above.any(axis=1), from_above.any(axis=0))]
    return [(int(places[0]), int(places[-1]) + 1) for places in used] if len(used[0]) else None


def _spaced(numbers: Sequence[object] | Array) -> str:
    return " ".join(f"{number:g}" for number in np.ravel(np.asarray(numbers)))
