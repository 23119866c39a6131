"""Outlined scans, and the mistakes that people make in handing one over."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from prosregnet.geometry.affine import Array, Mask, affine_from
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.planes import AxialStack
from prosregnet.io.volumes.volume import Volume, read_volume, resample
from prosregnet.networks.storage import load_arrays, shipped_weights

from ..wholemount.cases import DATA, MOST_SHIFT_MM, SMOOTHING_MM


@dataclass(frozen=True, eq=False)
class Scan:
    name: str
    t2: Volume
    gland: Mask
    zones: Array | None


def scan_folders(data_set: str, split: str) -> list[Path]:
    """`held-out` are the training patients that the shipped network did not see, and `train` the others."""
    if split == "validation":
        return sorted((DATA / data_set / split).iterdir())
    held_out = load_arrays(shipped_weights("gland")).settings["held_out"]
    return [
        each for each in sorted((DATA / data_set / "train").iterdir()) if (each.name in held_out) == (split != "train")
    ]


def read_scans(data_set: str, split: str) -> list[Scan]:
    return [_read(folder) for folder in scan_folders(data_set, split)]


def _read(folder: Path) -> Scan:
    zones = read_volume(folder / "zones.nii.gz").array if (folder / "zones.nii.gz").exists() else None
    return Scan(folder.name, read_volume(folder / "t2.nii.gz"), read_volume(folder / "gland.nii.gz").array > 0, zones)


def masks_for(scan: Scan, other: Scan) -> Iterator[tuple[str, Mask]]:
    """The sound mask and wrong ones, each smoothed and shifted a little, as if drawn by someone else."""
    random = np.random.default_rng(zlib.crc32(scan.name.encode()))
    masks = {
        "Sound": scan.gland,
        "The transition zone as the gland": _transition_zone(scan, random) if scan.zones is None else scan.zones == 2,
        "Seminal vesicles in the mask": scan.gland | _vesicles(scan, random),
        "Another patient's mask": _other_patients(scan, other),
    }
    pixel_mm = AxialStack(scan.t2.grid).pixel_mm[0]
    for name, mask in masks.items():
        smooth = ndimage.uniform_filter(mask.astype(np.float32), (1, *[round(3.5 * SMOOTHING_MM / pixel_mm) | 1] * 2))
        shifts = np.rint(random.uniform(-1, 1, (len(mask), 2)) * MOST_SHIFT_MM / np.sqrt(2) / pixel_mm).astype(int)
        yield name, np.stack([np.roll(each > 0.5, shift, (0, 1)) for each, shift in zip(smooth, shifts, strict=True)])


def _transition_zone(scan: Scan, random: np.random.Generator) -> Mask:
    """Each outline shrunk by a fifth to a third, towards its front."""
    zone, scale = np.zeros_like(scan.gland), random.uniform(0.67, 0.8)
    for index in np.flatnonzero(scan.gland.any(axis=(1, 2))):
        rows, columns = np.nonzero(scan.gland[index])
        front = np.array([(2 * rows.min() + rows.mean()) / 3, columns.mean()])
        zone[index] = ndimage.affine_transform(scan.gland[index], [1 / scale] * 2, front * (1 - 1 / scale), order=0)
    return zone & scan.gland


def _vesicles(scan: Scan, random: np.random.Generator) -> Mask:
    """Two lobes of about 22 × 12 mm behind the upper half of the gland, and for up to 12 mm above it."""
    stack, lobes = AxialStack(scan.t2.grid), np.zeros_like(scan.gland)
    slices = np.flatnonzero(scan.gland.any(axis=(1, 2)))
    is_excerpt = len(slices) == stack.count
    y, x = np.indices(lobes.shape[1:]) * stack.pixel_mm[0]
    width, depth = random.uniform(9, 13), random.uniform(5, 7)
    first = slices[len(slices) // 2 if is_excerpt else len(slices) * 3 // 4]
    for index in range(first, min(slices[-1] + 1 + round(12 / stack.thickness_mm), stack.count)):
        outline = scan.gland[index if is_excerpt else first]
        for side in (-1, 1):
            across = (x - x[outline].mean() - side * (width + 2)) / width
            lobes[index] |= np.hypot(across, (y - y[outline].max() - depth / 3) / depth) < 1
    return lobes


def _other_patients(scan: Scan, other: Scan) -> Mask:
    """With the middles of the two scans together, and its end slices repeated where it has fewer."""
    scale = (scan.t2.grid.spacing_mm / other.t2.grid.spacing_mm)[::-1]
    offset = (np.array(other.gland.shape) - 1 - scale * (np.array(scan.gland.shape) - 1)) / 2
    return np.asarray(ndimage.affine_transform(other.gland, scale, offset, scan.gland.shape, order=0, mode="nearest"))


def wrong_scans(scan: Scan) -> Iterator[tuple[str, Volume, Mask]]:
    yield "An ADC map as the T2, on the T2's grid", _adc(scan), scan.gland
    thin = _regridded(scan.t2.grid, (0.8, 0.8, 1.0))
    t2, gland = resample(scan.t2, thin, nearest=False), resample(Volume(scan.gland, scan.t2.grid), thin, nearest=True)
    coronal = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    for name, spacing in (("0.8 × 0.8 × 1 mm", thin.spacing_mm), ("cubic voxels", [0.8] * 3)):
        yield f"A coronal T2, {name}", Volume(t2, replace(thin, index_to_lps=affine_from(coronal * spacing))), gland


def _adc(scan: Scan) -> Volume:
    """The data have no ADC maps. This is the T2 with dark fat, noise and 2 mm pixels, resampled back."""
    random = np.random.default_rng(zlib.crc32(scan.name.encode()))
    pixel_mm = scan.t2.grid.spacing_mm[0]
    values = scan.t2.array / np.median(scan.t2.array[scan.gland]) * np.where(scan.gland, 1, random.uniform(0.4, 1))
    values = ndimage.uniform_filter(values.astype(np.float32), (1, *[round(2 / pixel_mm)] * 2))
    grid = _regridded(scan.t2.grid, (2, 2, scan.t2.grid.spacing_mm[2]))
    coarse = resample(Volume(values, scan.t2.grid), grid, nearest=False) + random.normal(0, 0.06, grid.shape)
    return Volume(resample(Volume(np.abs(coarse), grid), scan.t2.grid, nearest=False), scan.t2.grid)


def _regridded(grid: VolumeGrid, spacing_mm: tuple[float, float, float]) -> VolumeGrid:
    size = ((np.array(grid.size) - 1) * grid.spacing_mm / spacing_mm + 1.001).astype(int)
    return VolumeGrid(tuple(size.tolist()), affine_from(grid.direction * spacing_mm, grid.origin_lps))
