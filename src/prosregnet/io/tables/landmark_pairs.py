"""Tables of points that were marked on both an MR and an ultrasound."""

from pathlib import Path

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.io.tables.points import read_point_table

LANDMARK_COLUMNS = ("mr_l", "mr_p", "mr_s", "trus_l", "trus_p", "trus_s")


def read_landmark_pairs(path: Path) -> tuple[Array, Array]:
    """Matching (n, 3) LPS points on the MR and on the ultrasound."""
    points = read_point_table(path, LANDMARK_COLUMNS).points(LANDMARK_COLUMNS)
    if not len(points):
        raise InputError(f"{path} has no landmarks below its header. Add some, or leave the file out.")
    return points[:, :3], points[:, 3:]
