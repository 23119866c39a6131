"""What the default makes of other grids and sharp scans, and what it says of wrong ones."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial.transform import Rotation

from prosregnet.api.parts.trus_files import read_scans
from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.volumes.volume import Volume, resample
from prosregnet.phantoms.fusion import write_fusion_phantom
from prosregnet.trus.assessment import assess
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.pose import middle_of
from prosregnet.trus.registration import register_pair
from prosregnet.trus.scans import Scans
from prosregnet.trus.working.contour import contour_of, distances_at, radius_mm

from ..tables import print_table
from .cases import DATA, Case, mean_and_spread, networks, read_case, read_cases

PHANTOMS = 8


def regridded(volume: Volume, spacing_mm: Sequence[float], margin_mm: float = 0, tilt_deg: float = 0) -> Volume:
    """The same anatomy in the same place, on another grid and in another range of values."""
    size = np.round((np.array(volume.grid.size) * volume.grid.spacing_mm + 2 * margin_mm) / spacing_mm).astype(int)
    axes = Rotation.from_euler("x", tilt_deg, degrees=True).as_matrix() * spacing_mm
    grid = VolumeGrid(tuple(size.tolist()), affine_from(axes, middle_of(volume.grid) - axes @ (size - 1) / 2))
    return Volume(
        13.0 * resample(Volume(volume.array.astype(np.float32), volume.grid), grid, nearest=False) - 200, grid
    )


def relabelled(scans: Scans, linear: Array) -> Scans:
    """The ultrasound's voxels under a header that is wrong by this matrix."""
    grid = VolumeGrid(scans.trus.grid.size, affine_from(linear) @ scans.trus.grid.index_to_lps)
    return replace(scans, trus=Volume(scans.trus.array, grid))


def turned(axis: str, degrees: float) -> Callable[[Scans, Scans], Scans]:
    return lambda scans, _: relabelled(scans, Rotation.from_euler(axis, degrees, degrees=True).as_matrix())


def written_as_1_mm(true_mm: float) -> Callable[[Scans, Scans], Scans]:
    return lambda scans, _: relabelled(replace(scans, trus=regridded(scans.trus, (true_mm,) * 3)), np.eye(3) / true_mm)


def slice_spacing_lost(true_mm: float) -> Callable[[Scans, Scans], Scans]:
    stretch = np.diag([1, 1, 1 / true_mm])
    return lambda scans, _: relabelled(replace(scans, trus=regridded(scans.trus, (true_mm,) * 3)), stretch)


def voxels_lps(grid: VolumeGrid) -> Array:
    return apply_affine(grid.index_to_lps, np.moveaxis(np.indices(grid.shape)[::-1], 0, -1))


def transition_zone(scans: Scans) -> Volume:
    """The gland shrunk to half its volume towards its front. These pairs have no zones of their own."""
    gland, grid = contour_of(scans.mr_gland), scans.mr_gland.grid
    front = gland.centre_lps + np.array([0, -0.7 * radius_mm(gland.volume_ml), 2])
    places = front + (voxels_lps(grid).reshape(-1, 3) - front) / np.cbrt(0.5)
    return Volume(distances_at(gland.distance_mm, places)[0].reshape(grid.shape) < 0, grid)


def peripheral_zone(scans: Scans) -> Volume:
    return Volume((scans.mr_gland.array > 0) & ~transition_zone(scans).array, scans.mr_gland.grid)


def with_vesicles(scans: Scans) -> Volume:
    """Two lobes of 4 mL each, behind the base."""
    gland, grid = contour_of(scans.mr_gland), scans.mr_gland.grid
    upper = gland.surface_lps[gland.surface_lps[:, 2] > gland.centre_lps[2]]
    offsets = voxels_lps(grid) - [gland.centre_lps[0], upper[:, 1].max() - 2, upper[:, 2].max() + 1]
    offsets[..., 0] = np.abs(offsets[..., 0]) - 12
    return Volume((scans.mr_gland.array > 0) | (np.linalg.norm(offsets / [13, 7, 11], axis=-1) < 1), grid)


def cut_short(scans: Scans, share: float) -> Scans:
    """A sweep that stops before the base."""
    array = scans.trus.array[: int(share * len(scans.trus.array))]
    return replace(scans, trus=Volume(array, VolumeGrid(array.shape[::-1], scans.trus.grid.index_to_lps)))


COPIES: dict[str, Callable[[Scans], Scans]] = {
    "As stored": lambda scans: scans,
    "MR at 0.6 × 0.6 × 3 mm, ultrasound at 0.7 mm": lambda scans: replace(
        scans, mr=regridded(scans.mr, (0.6, 0.6, 3)), trus=regridded(scans.trus, (0.7,) * 3)
    ),
    "Ultrasound at a true 0.5 × 0.5 × 1 mm": lambda scans: replace(scans, trus=regridded(scans.trus, (0.5, 0.5, 1))),
    "Ultrasound padded by 25 mm": lambda scans: replace(scans, trus=regridded(scans.trus, (1.2,) * 3, 25)),
    "Both on grids tilted by 10°": lambda scans: replace(
        scans, mr=regridded(scans.mr, (1.2,) * 3, 0, 10), trus=regridded(scans.trus, (1.2,) * 3, 8, 10)
    ),
}
FAULTS: dict[str, Callable[[Scans, Scans], Scans]] = {
    "Mirrored left to right": lambda scans, _: relabelled(scans, np.diag([-1, 1, 1])),
    "Mirrored apex to base": lambda scans, _: relabelled(scans, np.diag([1, 1, -1])),
    "Turned 90° in the axial plane": turned("z", 90),
    "Turned 180° in the coronal plane": turned("y", 180),
    "Another patient's ultrasound": lambda scans, other: replace(scans, trus=other.trus),
    "Another patient's ultrasound, with its contour": lambda scans, other: replace(
        scans, trus=other.trus, trus_gland=other.trus_gland
    ),
    "Another patient's MR mask": lambda scans, other: replace(scans, mr_gland=other.mr_gland),
    "MR mask of the transition zone": lambda scans, _: replace(scans, mr_gland=transition_zone(scans)),
    "MR mask of the peripheral zone": lambda scans, _: replace(scans, mr_gland=peripheral_zone(scans)),
    "MR mask with the vesicles": lambda scans, _: replace(scans, mr_gland=with_vesicles(scans)),
    **{f"Slice spacing of {true_mm} mm alone lost to 1 mm": slice_spacing_lost(true_mm) for true_mm in (0.5, 0.8, 1.5)},
    **{f"Spacing of {true_mm} mm written as 1 mm": written_as_1_mm(true_mm) for true_mm in (0.8, 1.25)},
    "Spacing written 1.5 times too large": lambda scans, _: relabelled(scans, np.eye(3) * 1.5),
    "Sweep cut to 70% of its length": lambda scans, _: cut_short(scans, 0.7),
    "Sweep cut to half": lambda scans, _: cut_short(scans, 0.5),
    "Swapped with the MR": lambda scans, _: Scans(scans.trus, scans.mr),
}


def accuracy_row(name: str, cases: list[Case], change: Callable[[Scans], Scans]) -> list[object]:
    errors_mm, flagged = [], 0
    for case in cases:
        pair = ScanPair(change(case.scans), networks())
        pose = register_pair(pair).pose
        errors_mm.append(case.surface_error_mm(pose))
        flagged += bool(assess(pair, pose).review)
    return [name, mean_and_spread(errors_mm), f"{flagged} of {len(cases)}"]


def fault_rows(cases: list[Case]) -> Iterator[list[object]]:
    others = np.roll(np.arange(len(cases)), len(cases) // 2)  # further than any one patient's run of folders
    for name, fault in FAULTS.items():
        stopped = 0
        for case, other in zip(cases, others, strict=True):
            try:
                pair = ScanPair(fault(case.scans, cases[other].with_both_glands), networks())
            except InputError:
                stopped += 1
                continue
            stopped += bool(assess(pair, register_pair(pair).pose).reasons)
        yield [name, f"{stopped} of {len(cases)}"]


def describe_sharp_t2(case: Case) -> str:
    """No sharp ultrasound is at hand, but a sharp T2 is. Its partner here plays no part."""
    scans = read_scans(DATA.parent / "dicom/t2", case.folder / "trus.nii.gz", DATA.parent / "dicom/gland.nii.gz")
    outlined, found = (ScanPair(each, networks()) for each in (scans, replace(scans, mr_gland=None)))
    return (
        f"A clinical T2 gets {found.mr.added_blur_mm:.1f} mm of blur, and its gland is found "
        f"{np.linalg.norm(found.centre_mr - outlined.centre_mr):.1f} mm from the contour's centre."
    )


def main(split: str = "validation") -> None:
    cases = read_cases(split)
    with TemporaryDirectory() as folder:
        phantoms = [read_case(write_fusion_phantom(Path(folder), seed).mr.parent) for seed in range(1, PHANTOMS + 1)]
    rows = [accuracy_row(name, cases, change) for name, change in COPIES.items()]
    rows.append(accuracy_row("Sharp phantoms", phantoms, lambda scans: scans))
    rows.append(accuracy_row("Sharp phantoms, no MR gland", phantoms, lambda scans: replace(scans, mr_gland=None)))
    print_table(["Scans", "Surface TRE, mm", "Flagged"], rows)
    print("\n" + describe_sharp_t2(cases[0]))
    print_table(["Fault", "Flagged or refused"], fault_rows(cases))


if __name__ == "__main__":
    main(*sys.argv[1:])
