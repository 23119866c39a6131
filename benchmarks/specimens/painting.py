"""Sections cut and painted from a real T2, since no real slanted stack with a known answer is public."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage

from prosregnet.geometry.affine import Array, apply_affine, pixel_centres, screen_turn
from prosregnet.geometry.planes import AxialStack
from prosregnet.geometry.slant import Slant
from prosregnet.io.volumes.volume import read_volume

BLOCK_MM = 4.5
_SIDE, _PIXEL_MM = 400, 0.2
_LEAST_MM2 = 250
_DARK, _PALE, _GLASS = np.array([[170, 85, 150], [238, 200, 222], [244, 243, 245]])


@dataclass(frozen=True)
class PaintedSection:
    image: Path
    mask: Path
    centre_lps: Array
    section_xy: Array
    mri_lps: Array


@dataclass(frozen=True)
class PaintedSpecimen:
    scan: Path
    slant: Slant
    sections: list[PaintedSection]


def paint_specimen(scan: Path, out: Path, *, slanted: bool) -> PaintedSpecimen:
    """The specimen shrinks by 5 to 15%. Each section lies up to 0.75 mm off its place, is turned by about 4°, stretched
    by 3% and bent by 0.8 mm, and has an outline that differs by 0.8 mm. Half of its shading's variance is its own."""
    generator = np.random.default_rng([zlib.crc32(scan.name.encode()), slanted])
    t2, gland = (read_volume(scan / f"{name}.nii.gz") for name in ("t2", "gland"))
    angle = generator.normal(np.pi / 2, 0.5) + np.pi * generator.integers(2)
    lean_deg = slanted * generator.uniform(12, 22) * np.array([np.cos(angle), np.sin(angle)])
    slant, shrunk = Slant(AxialStack(t2.grid), lean_deg), generator.uniform(0.85, 0.95)
    inside_lps = apply_affine(gland.grid.index_to_lps, np.argwhere(gland.array)[:, ::-1])
    middle, heights_mm = inside_lps.mean(axis=0), inside_lps @ slant.normal_lps
    cover, sections = (gland.array > 0).astype(np.float32), []

    def noise(size_mm: float) -> Array:
        coarse = generator.standard_normal((round(_SIDE * _PIXEL_MM / size_mm),) * 2)
        return cv2.resize(coarse, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC) / 0.9

    for height_mm in np.arange(heights_mm.min() + generator.uniform(0, BLOCK_MM), heights_mm.max(), BLOCK_MM):
        plane = slant.level(height_mm + generator.uniform(-0.75, 0.75), BLOCK_MM).plane
        linear = screen_turn(generator.normal(0, 4))[:2, :2] * generator.normal(1, 0.03, 2) * _PIXEL_MM / shrunk
        bend_mm = 0.8 / np.sqrt(2) * np.dstack([noise(15), noise(15)])
        lps = plane.to_lps((pixel_centres(_SIDE, _SIDE) - _SIDE / 2) @ linear.T + bend_mm + plane.from_lps(middle))
        kji = np.moveaxis(apply_affine(t2.grid.lps_to_index, lps), -1, 0)[::-1]
        true = ndimage.map_coordinates(cover, kji, order=1, mode="grid-constant") > 0.5
        if true.sum() * _PIXEL_MM**2 < _LEAST_MM2:
            continue
        depth_mm = (ndimage.distance_transform_edt(true) - ndimage.distance_transform_edt(~true)) * _PIXEL_MM
        tissue = depth_mm + 0.8 * noise(10) > 0
        shades = ndimage.gaussian_filter(ndimage.map_coordinates(t2.array, kji, float, order=1, mode="nearest"), 3)
        shades /= ndimage.gaussian_filter(shades, 40) + 1e-3
        shades = (shades - shades[true].mean()) / shades[true].std() + 0.6 * (noise(6) + noise(2.5) + noise(0.4))
        picture = _DARK + (_PALE - _DARK) * np.clip(0.5 + shades / 5, 0, 1)[..., None]
        paths = [out / f"{len(sections):02d}{suffix}.png" for suffix in ("", "-mask")]
        out.mkdir(parents=True, exist_ok=True)
        for path, pixels in zip(paths, (np.where(tissue[..., None], picture, _GLASS), tissue * 255), strict=True):
            Image.fromarray(pixels.astype(np.uint8)).save(path, compress_level=1)
        rows, columns = 15 * np.argwhere(depth_mm[::15, ::15] > 2).T
        centre = plane.to_lps(plane.from_lps(lps[true].mean(axis=0)))
        sections.append(PaintedSection(*paths, centre, np.column_stack([columns, rows]), lps[rows, columns]))
    return PaintedSpecimen(scan, slant, sections)


def sections_in(specimen: PaintedSpecimen, planes: str) -> list[PaintedSection]:
    """On the MRI's slices, there is room for only one of two sections that are nearest the same slice."""
    by_slice = {specimen.slant.stack.index_at(each.centre_lps): each for each in specimen.sections}
    return [*by_slice.values()] if planes == "slices" else specimen.sections


def case_of(specimen: PaintedSpecimen, planes: str, *, pictures: bool) -> dict:
    """`planes` are `stated`, `found`, `along` the MRI's at a found height, or the nearest `slices`."""
    case: dict = {"mri": specimen.scan / "t2.nii.gz", "gland": specimen.scan / "gland.nii.gz", "sections": []}
    for section in sections_in(specimen, planes):
        entry = {"image": section.image} if pictures else {"mask": section.mask}
        if planes in ("stated", "slices"):
            entry["mri_position_lps"] = section.centre_lps.tolist()
        case["sections"].append(entry | {"flip": False, "rotation_deg": 0})
    if planes != "slices":
        normal = {"stated": specimen.slant.normal_lps.tolist(), "found": "auto", "along": None}[planes]
        case["cutting"] = {"block_mm": BLOCK_MM, "normal_lps": normal}
    return case
