"""The volumes that a case names: images, masks and further series, in any format that we read."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Mask
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.transforms.itk import read_sitk_transform
from prosregnet.io.volumes.checks import corners_lps
from prosregnet.io.volumes.segmentations import select_segments, select_values
from prosregnet.io.volumes.volume import Volume, read_volume_and_header, resample

# A series that misses more of the gland than this is flagged.
_MAX_UNCOVERED_FRACTION = 0.05
_SAME_CORNER_MM = 2.0
# Lossy compression tints grey a little, and a scanner's coloured marks cover a few voxels.
_GREY_TINT, _MOST_COLOURED = 0.05, 0.01


def as_several(value: Any) -> Any:
    return value if value is None or isinstance(value, list | tuple) else [value]


def _not_blank(value: Any) -> Any:
    if isinstance(value, str) and not value.strip():
        raise ValueError("the path is empty. Name a file, or leave the key out")
    return value


NamedPath = Annotated[Path, BeforeValidator(_not_blank)]


class VolumeSource(BaseModel):
    """A file or DICOM folder, and what to take from it. Several segments or values are joined into one mask."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    path: NamedPath
    series: str | None = None
    segment: Annotated[tuple[str, ...] | None, BeforeValidator(as_several)] = None
    value: Annotated[tuple[int, ...] | None, BeforeValidator(as_several)] = None
    volume: int | None = None
    """Which of a 4D file's volumes, counted from 0."""
    transform: NamedPath | None = None

    @model_validator(mode="before")
    @classmethod
    def _accept_bare_path(cls, given: Any) -> Any:
        return {"path": given} if isinstance(given, str | Path) else given


@dataclass(frozen=True, eq=False)
class Series:
    """A further MRI series on the T2's grid, with 0 where it does not reach. `units` is empty unless stated."""

    volume: Volume
    units: str
    review: list[str]


def read_image(source: VolumeSource) -> Volume:
    """A grey volume from NIfTI, NRRD, MHA or DICOM, which must state how it lies in the patient."""
    volume = read_ultrasound(source)
    _check_axes_are_stated(volume, source.path)
    return volume


def read_ultrasound(source: VolumeSource) -> Volume:
    """As `read_image`, but a probe seldom knows how the patient lies. The caller must heed `axes_are_stated`."""
    _refuse_keys(source, "an image", "segment", "value", "transform")
    return _read_grey(source)[0]


def read_mask(source: VolumeSource, grid: VolumeGrid, frame_of_reference: str | None = None) -> Mask:
    """The chosen structure on `grid`, placed by its position in the patient. It may be empty."""
    _refuse_keys(source, "a mask", "transform")
    mask = _read_mask_as_stored(source, grid)
    if not mask.grid.matches(grid):
        _check_axes_are_stated(mask, source.path)
    if _frames_differ(mask.frame_of_reference, frame_of_reference):
        raise InputError(
            f"{source.path} was drawn in another frame of reference than the MRI's. Give the series it was drawn on."
        )
    if _has_lost_its_place(mask.grid, grid):
        raise InputError(
            f"{source.path} has the scan's size, but lies elsewhere in the patient, as if saved without its origin, "
            "spacing or directions. Copy those from the scan it was drawn on."
        )
    placed = resample(mask, grid, nearest=True)
    if not placed.any() and mask.array.any():
        raise InputError(
            f"{source.path} marks nothing within the scan. Check that it belongs to this scan, and that it was saved "
            "with its position in the patient."
        )
    return placed


def read_series(source: VolumeSource, onto: Volume, gland: Mask | None = None) -> Series:
    """Carry a series such as ADC onto the grid of the T2, `onto`, through `source.transform` if there is one."""
    _refuse_keys(source, "a series", "segment", "value")
    volume, units = _read_grey(source)
    if not volume.grid.matches(onto.grid):
        _check_axes_are_stated(volume, source.path)
    transform = read_sitk_transform(source.transform, 3) if source.transform else None
    covered = resample(
        replace(volume, array=np.ones(volume.grid.shape, bool)), onto.grid, nearest=True, transform=transform
    )
    if not covered.any():
        raise InputError(
            f"{source.path} does not overlap the T2. Check that both are from one visit, or give a `transform`."
        )
    review = []
    if transform is None and _frames_differ(volume.frame_of_reference, onto.frame_of_reference):
        review.append(
            "It has another frame of reference than the T2, so it may not line up. "
            "Check the overlay, or give it a `transform`."
        )
    if gland is not None and gland.any() and (missed := 1 - covered[gland].mean()) > _MAX_UNCOVERED_FRACTION:
        review.append(f"It does not reach {missed:.0%} of the gland.")
    values = replace(volume, array=volume.array.astype(np.float32))
    return Series(replace(onto, array=resample(values, onto.grid, nearest=False, transform=transform)), units, review)


def is_dicom(path: Path) -> bool:
    if not path.is_file():
        return path.is_dir()
    with path.open("rb") as stream:
        return stream.read(132)[128:] == b"DICM" or path.suffix.lower() == ".dcm"


def _read_grey(source: VolumeSource) -> tuple[Volume, str]:
    if is_dicom(source.path):
        from prosregnet.io.dicom.images import read_dicom_image

        _refuse_keys(source, "DICOM, where `series` chooses", "volume")
        volume, units = read_dicom_image(source.path, source.series)
    else:
        volume, units = _read_file(source)[0], ""
    if volume.array.dtype.kind == "f":
        np.nan_to_num(volume.array, copy=False, posinf=0, neginf=0)
    return volume if volume.array.ndim == 3 else _without_colour(volume, source.path), units


def _read_file(source: VolumeSource) -> tuple[Volume, dict[str, str]]:
    volume, header = read_volume_and_header(source.path)
    _refuse_keys(source, "a file that is not DICOM", "series")
    if source.volume is None:
        return volume, header
    volumes = volume.array.reshape(*volume.grid.shape, -1)
    if not 0 <= source.volume < volumes.shape[3]:
        raise InputError(f"{source.path} has no volume {source.volume}. Choose from 0 to {volumes.shape[3] - 1}.")
    return replace(volume, array=volumes[..., source.volume].copy()), header


def _without_colour(volume: Volume, path: Path) -> Volume:
    """Scanners and frame grabbers store grey in colour voxels, with or without alpha."""
    count = volume.array.shape[3]
    if count in (3, 4):
        red, green, blue = np.moveaxis(volume.array[..., :3], 3, 0)
        low, high = np.minimum(np.minimum(red, green), blue), np.maximum(np.maximum(red, green), blue)
        is_picture = volume.array.dtype == np.uint8
        tinted = np.mean(high - low > is_picture * _GREY_TINT * high.max())
        has_fourth_volume = count == 4 and not is_picture
        if tinted <= is_picture * _MOST_COLOURED and not has_fourth_volume:
            return replace(volume, array=green.copy())
    raise InputError(
        f"{path} has {count} values in each voxel. If they are colours, give the grey scan. If they are volumes, as "
        f'for several b-values, choose one from 0 to {count - 1} with {{"path": ..., "volume": {count - 1}}}.'
    )


def _check_axes_are_stated(volume: Volume, path: Path) -> None:
    if not volume.axes_are_stated:
        raise InputError(
            f"{path} does not say how it lies in the patient, so left and right are unknown. A NIfTI file needs a "
            "qform or an sform, a NRRD an anatomical `space` with `space directions`, and an MHA a `TransformMatrix`. "
            "Convert it again from the DICOM files."
        )


def _read_mask_as_stored(source: VolumeSource, scan: VolumeGrid) -> Volume:
    if source.segment and source.value:
        raise InputError(f"{source.path} has both `segment` and `value`. Keep one.")
    if is_dicom(source.path):
        from prosregnet.io.dicom.segmentations import read_dicom_segments

        _refuse_keys(source, "DICOM, where `segment` chooses", "volume")
        return read_dicom_segments(source.path, source.series, source.segment, source.value, scan)
    volume, header = _read_file(source)
    if "Segment0_ID" in header or "Segment0_Name" in header:
        return replace(volume, array=select_segments(source.path, volume.array, header, source.segment, source.value))
    if source.segment:
        raise InputError(f"{source.path} has no named segments. Choose by `value`, or leave `segment` out.")
    return replace(volume, array=select_values(source.path, volume.array, source.value))


def _has_lost_its_place(mask: VolumeGrid, scan: VolumeGrid) -> bool:
    """Scripts often save a mask with a blank header, or with only part of its scan's."""
    has_stock_origin = not mask.origin_lps.any() or np.allclose(mask.origin_lps, scan.origin_lps, atol=0.01)
    if mask.size != scan.size or not has_stock_origin:
        return False
    own, scans = corners_lps(mask), corners_lps(scan)
    return bool(np.linalg.norm(own[:, None] - scans, axis=2).min(axis=1).max() > _SAME_CORNER_MM)


def _frames_differ(first: str | None, second: str | None) -> bool:
    return bool(first and second and first != second)


def _refuse_keys(source: VolumeSource, role: str, *keys: str) -> None:
    for key in keys:
        if getattr(source, key) is not None:
            raise InputError(f"{source.path}: `{key}` does not apply to {role}. Leave it out.")
