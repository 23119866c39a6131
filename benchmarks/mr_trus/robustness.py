"""What the default makes of other grids and sharp scans, and what it says of wrong ones."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.spatial.transform import Rotation

from prosregnet.api.trus import read_scans
from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, affine_from
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.volumes.volume import Volume, resample
from prosregnet.phantoms.fusion import write_fusion_phantom
from prosregnet.trus.assessment import assess
from prosregnet.trus.estimate import GOOD_BELOW_MM
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.pose import middle_of
from prosregnet.trus.registration import register_pair
from prosregnet.trus.scans import Scans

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


def cut_short(scans: Scans, share: float) -> Scans:
    """A sweep that stops before the base."""
    array = scans.trus.array[: int(share * len(scans.trus.array))]
    return replace(scans, trus=Volume(array, VolumeGrid(array.shape[::-1], scans.trus.grid.index_to_lps)))


COPIES: dict[str, Callable[[Scans], Scans]] = {
    "As stored": lambda scans: scans,
    "MR at 0.6 × 0.6 × 3 mm, ultrasound at 0.7 mm": lambda scans: replace(
        scans, mr=regridded(scans.mr, (0.6, 0.6, 3)), trus=regridded(scans.trus, (0.7,) * 3)
    ),
    "Ultrasound at a true 1 mm": lambda scans: replace(scans, trus=regridded(scans.trus, (1.0,) * 3)),
    "Ultrasound padded by 25 mm": lambda scans: replace(scans, trus=regridded(scans.trus, (1.2,) * 3, 25)),
    "Ultrasound cropped by 4 mm": lambda scans: replace(scans, trus=regridded(scans.trus, (1.2,) * 3, -4)),
    "Both on grids tilted by 10°": lambda scans: replace(
        scans, mr=regridded(scans.mr, (1.2,) * 3, 0, 10), trus=regridded(scans.trus, (1.2,) * 3, 8, 10)
    ),
}
FAULTS: dict[str, Callable[[Scans, Scans], Scans]] = {
    "None": lambda scans, _: scans,
    "Mirrored left to right": lambda scans, _: relabelled(scans, np.diag([-1, 1, 1])),
    "Mirrored front to back": lambda scans, _: relabelled(scans, np.diag([1, -1, 1])),
    "Mirrored apex to base": lambda scans, _: relabelled(scans, np.diag([1, 1, -1])),
    "Turned 90° in the axial plane": turned("z", 90),
    "Turned 90° in the sagittal plane": turned("x", 90),
    "Turned 90° in the coronal plane": turned("y", 90),
    "Turned 180° in the coronal plane": turned("y", 180),
    "Another patient's": lambda scans, other: replace(scans, trus=other.trus),
    **{f"Spacing of {true_mm} mm written as 1 mm": written_as_1_mm(true_mm) for true_mm in (0.5, 0.8, 1.25, 1.5)},
    "Spacing written 1.5 times too large": lambda scans, _: relabelled(scans, np.eye(3) * 1.5),
    "Spacing written twice too large": lambda scans, _: relabelled(scans, np.eye(3) * 2),
    "Sweep cut to 70% of its length": lambda scans, _: cut_short(scans, 0.7),
    "Sweep cut to half": lambda scans, _: cut_short(scans, 0.5),
    "Swapped with the MR": lambda scans, _: Scans(scans.trus, scans.mr),
}


def accuracy_row(name: str, cases: list[Case], change: Callable[[Scans], Scans]) -> list[object]:
    errors_mm, flagged = [], 0
    for case in cases:
        pair = ScanPair(change(case.scans), networks())
        pose = register_pair(pair)
        errors_mm.append(case.surface_error_mm(pose))
        flagged += bool(assess(pair, pose).review)
    return [name, mean_and_spread(errors_mm), f"{flagged} of {len(cases)}"]


def fault_rows(cases: list[Case]) -> Iterator[list[object]]:
    others = np.roll(np.arange(len(cases)), len(cases) // 2)  # further than any one patient's run of folders
    for name, fault in FAULTS.items():
        under = stopped = silent = 0
        for case, other in zip(cases, others, strict=True):
            try:
                pair = ScanPair(fault(case.scans, cases[other].scans), networks())
            except InputError:
                stopped += 1
                continue
            estimate = assess(pair, register_pair(pair))
            under += estimate.error_mm < GOOD_BELOW_MM
            stopped += bool(estimate.review)
            silent += estimate.error_mm < GOOD_BELOW_MM and not estimate.review
        yield [name, under, stopped, silent]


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
    print_table(
        ["Fault in the ultrasound", "Reads under 5 mm", "Flagged or refused", "Under 5 mm, unflagged"],
        fault_rows(cases),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
