"""Results with balls of cancer and MRI lesions at known places, written without a registration."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from scipy.spatial.transform import Rotation

from prosregnet.geometry.affine import Array, Mask, affine_from, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.levels import Level
from prosregnet.geometry.outlines import Region
from prosregnet.geometry.planes import AxialStack, SlicePlane
from prosregnet.geometry.section_transform import SectionTransform
from prosregnet.io.class_names import lesion_name
from prosregnet.io.volumes.sources import VolumeSource
from prosregnet.io.volumes.volume import Volume, write_volume
from prosregnet.phantoms.anatomy import HALF_AXES_MM
from prosregnet.results.histology import HistologyResult
from prosregnet.results.histology_record import HistologyRecord, SectionRecord
from prosregnet.results.storage.staging import staged_result
from prosregnet.results.verdicts import Verdicts

GRID = VolumeGrid((72, 64, 15), affine_from(np.diag([0.8, 0.8, 3.0]), [-28.4, -25.2, -21.0]))
SLANTED_AXES = Rotation.from_euler("xy", [15, 8], degrees=True).as_matrix()
_PIXELS_PER_MM = 10
_SEAM_MM = 2.0
_SITES_LP = ((-12, -7), (12, -7), (-12, 9), (12, 9))
_CLASSES = ("Gleason 3+3", "Gleason 3+4", "Gleason 4+3", "Gleason 4+4", "Gleason 4+5")


@dataclass(frozen=True)
class Ball:
    centre_lps: tuple[float, float, float]
    radius_mm: float
    name: str = "cancer"
    """Its class on the sections, or its mask on the MRI."""

    def holds(self, lps: Array) -> Mask:
        return np.asarray(np.linalg.norm(lps - self.centre_lps, axis=-1) < self.radius_mm)

    def region_on(self, level: Level) -> Region:
        squared = self.radius_mm**2 - level.plane.depth_mm(self.centre_lps) ** 2
        return shapely.Point(level.plane.from_lps(self.centre_lps)).buffer(np.sqrt(max(squared, 0)))


def slanted_levels(heights_mm: Sequence[float] = (-9, -4.5, 0, 4.5, 13.5), block_mm: float = 4.5) -> list[Level]:
    """At 17° to the MRI, each plane with an origin of its own. By default the block at +9 mm has no slide."""
    return [Level(SlicePlane(affine_from(SLANTED_AXES, SLANTED_AXES @ [h, -30, h])), block_mm) for h in heights_mm]


def random_lesions(seed: int) -> tuple[list[Ball], list[Ball], Counter[str]]:
    """Foci, MRI lesions and the true count of each finding, for the default levels. Specks of each are added."""
    generator, truth = np.random.default_rng(seed), Counter[str]()
    foci, lesions = [Ball((0, 0, 0), 0.9, _CLASSES[0])], [Ball((0, -12, -3), 0.9)]
    for site in _SITES_LP:
        centre, radius_mm = (*site, generator.uniform(-3, 0)), generator.uniform(3.5, 5)
        kind = generator.choice(["detected", "missed", "false positive", "benign"], p=[0.35, 0.2, 0.15, 0.3])
        truth[kind] += 1
        if kind in ("detected", "missed"):
            foci.append(Ball(centre, radius_mm, generator.choice(_CLASSES)))
        if kind in ("detected", "false positive"):
            name = f"Lesion {len(lesions)} PI-RADS {generator.integers(3, 6)}"
            lesions.append(Ball(centre, radius_mm * generator.uniform(0.7, 1), name))
    if seed % 3 == 0:
        lesions.append(Ball((0, 0, 15), 3.5))
        truth["not sampled"] += 1
    del truth["benign"]
    return foci, lesions, truth


def write_planted(
    out: Path,
    foci: Sequence[Ball],
    lesions: Sequence[Ball] | None,
    *,
    levels: Sequence[Level] | None = None,
    shift_mm: tuple[float, float] = (0, 0),
    halved: bool = False,
    grid: VolumeGrid = GRID,
) -> HistologyResult:
    """The case's id is the name of `out`. Its sections land `shift_mm` off, and are two fragments each if `halved`."""
    stack, lps = AxialStack(grid), apply_affine(grid.index_to_lps, np.moveaxis(np.indices(grid.shape)[::-1], 0, -1))
    levels = levels or [Level.of_slice(stack, stack.index_at([0, 0, height])) for height in range(-9, 7, 3)]
    gland = np.linalg.norm(lps / HALF_AXES_MM, axis=-1) < 1
    masks = {} if lesions is None else {"cancer": _mask(lesions, lps)}
    masks |= {each.name: each.holds(lps) for each in lesions or () if each.name != "cancer"}
    pieces = {}
    for number, level in enumerate(levels, start=1):
        whole, (x, y) = level.region_of(gland, grid), level.plane.from_lps([0, 0, 0])
        halves = (
            {"r": (x - 99, x - _SEAM_MM / 2), "l": (x + _SEAM_MM / 2, x + 99)} if halved else {"": (x - 99, x + 99)}
        )
        for side, (low, high) in halves.items():
            pieces[f"s{number:02d}{side}"] = level, whole & shapely.box(low, y - 99, high, y + 99)
    names = sorted({each.name for each in foci} - {"cancer"})
    record = HistologyRecord(
        id=out.name,
        inputs={},
        method="planted",
        mri=VolumeSource(path=Path("t2.nii.gz")),
        mri_checksum=out.name,
        labels=["cancer", "gland", "sampled", *names],
        classes=dict.fromkeys(names, "cancer"),
        mri_labels=list(masks),
        mri_lesions={name: found.pi_rads for name in masks if name != "cancer" and (found := lesion_name(name))},
        mri_series={"adc": ""},
        sections=[_section_record(name, level, stack) for name, (level, _) in pieces.items()],
    )
    noise = np.random.default_rng(0).normal(0, 40, grid.shape)
    adc = (
        1500
        + noise
        - sum((450 + 90 * _CLASSES.index(each.name)) * each.holds(lps) for each in foci if each.name in _CLASSES)
    )
    with staged_result(out) as staging:
        result = HistologyResult(staging, record, Verdicts())
        volumes = {result.mri_label_paths[name]: mask for name, mask in masks.items()} | {
            result.t2_path: (300 + 400 * gland - 350 * _mask(lesions or (), lps) + noise).astype(np.int16),
            result.series_paths["adc"]: adc.astype(np.int16),
            result.gland_path: gland,
            result.histology_path: gland[..., None] * np.array([226, 140, 178], np.uint8),
        }
        for path, voxels in volumes.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_volume(Volume(voxels, grid), path)
        for section, (level, tissue) in zip(result.sections, pieces.values(), strict=True):
            transform = SectionTransform.sampled_from(
                lambda xy: (xy - shift_mm) * _PIXELS_PER_MM, level.plane, tissue.bounds
            )
            drawn = {name: [each for each in foci if name in (each.name, "cancer")] for name in ("cancer", *names)}
            outlines = {
                name: tissue & shapely.union_all([each.region_on(level) for each in balls])
                for name, balls in drawn.items()
            }
            outlines |= {"gland": tissue, "sampled": tissue}
            section.transform = transform
            section.save_transforms()
            section.save_outlines({name: _in_pixels(region) for name, region in outlines.items()})
        result.save_verdicts(Verdicts())
    return HistologyResult.load(out)


def _mask(balls: Sequence[Ball], lps: Array) -> Mask:
    return np.asarray(np.any([np.zeros(lps.shape[:-1], bool), *(each.holds(lps) for each in balls)], axis=0))


def _in_pixels(region: Region) -> Region:
    return shapely.transform(region, lambda xy: xy * _PIXELS_PER_MM) if region.area else shapely.MultiPolygon()


def _section_record(name: str, level: Level, stack: AxialStack) -> SectionRecord:
    middle = level.plane.to_lps(level.plane.from_lps([0, 0, 0]))
    return SectionRecord(
        id=name,
        mri_slice=stack.index_at(middle),
        mri_position_lps=tuple(middle),
        plane_to_lps=level.plane.plane_to_lps.tolist(),
        thickness_mm=level.thickness_mm,
        assessed=True,
        flip=False,
        rotation_deg=0,
        side_confirmed=True,
        slice_confirmed=True,
        size=(600, 600),
    )
