"""The volumes to register, and the reasons to refuse them."""

from dataclasses import dataclass

import numpy as np

from prosregnet.errors import Problems
from prosregnet.io.volumes.volume import Volume
from prosregnet.trus.working.contour import Contour, contour_of

MIN_EXTENT_MM = 20.0
MAX_EXTENT_MM = {"MR": 600.0, "ultrasound": 250.0}
GLAND_VOLUME_ML = (5.0, 500.0)


@dataclass(frozen=True)
class Scans:
    """Each gland is a mask in its own scan's space, on any grid."""

    mr: Volume
    trus: Volume
    mr_gland: Volume | None = None
    trus_gland: Volume | None = None


def check_scans(scans: Scans) -> tuple[Contour | None, Contour | None]:
    """Refuse what cannot be a prostate scan or its gland, and return the MR's and the ultrasound's contour."""
    problems = Problems()
    for name, scan in (("MR", scans.mr), ("ultrasound", scans.trus)):
        _check_scan(name, scan, problems)
    problems.raise_any()
    contours = (
        _checked_contour("MR", scans.mr_gland, problems),
        _checked_contour("ultrasound", scans.trus_gland, problems),
    )
    problems.raise_any()
    return contours


def _check_scan(name: str, scan: Volume, problems: Problems) -> None:
    extent_mm = np.array(scan.grid.size) * scan.grid.spacing_mm
    if extent_mm.min() < MIN_EXTENT_MM or extent_mm.max() > MAX_EXTENT_MM[name] or min(scan.grid.size) < 4:
        spacing, extent = (" × ".join(f"{each:.3g}" for each in row) for row in (scan.grid.spacing_mm, extent_mm))
        problems.add(
            f"With a spacing of {spacing} mm the {name} spans {extent} mm, but a prostate scan spans "
            f"{MIN_EXTENT_MM:g} to {MAX_EXTENT_MM[name]:g} mm each way. Give the whole 3D volume with its true "
            "spacing; exports often write 1 mm instead."
        )
    elif np.mean(scan.array > np.nanmin(scan.array)) < 0.01:
        problems.add(f"The {name} is empty: nearly all its voxels have one value. Export it again.")


def _checked_contour(name: str, mask: Volume | None, problems: Problems) -> Contour | None:
    if mask is None:
        return None
    volume_ml = np.count_nonzero(mask.array) * float(np.prod(mask.grid.spacing_mm)) / 1000
    contour = contour_of(mask) if GLAND_VOLUME_ML[0] <= volume_ml <= GLAND_VOLUME_ML[1] else None
    if contour is None:
        problems.add(
            f"The {name} gland "
            + (f"holds {volume_ml:.1f} mL" if volume_ml else "is empty")
            + ", but a prostate holds "
            f"{GLAND_VOLUME_ML[0]:g} to {GLAND_VOLUME_ML[1]:g} mL. Give a mask of the whole gland, or leave it out."
        )
    return contour
