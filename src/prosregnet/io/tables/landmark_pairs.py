"""Tables of points that were marked on both an MR and an ultrasound."""

import re
from pathlib import Path

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.io.tables.markups import is_markups
from prosregnet.io.tables.points import LPS_COLUMNS, read_point_table

LANDMARK_COLUMNS = ("mr_l", "mr_p", "mr_s", "trus_l", "trus_p", "trus_s")
_SCAN_IN_LABEL = re.compile(r"(?<![a-z])(?:(mri?)|(?:tr)?us)(?![a-z])")


def read_landmark_pairs(path: Path) -> tuple[Array, Array]:
    """Matching (n, 3) LPS points on the MR and on the ultrasound."""
    if is_markups(path):
        return _paired_by_label(path)
    points = read_point_table(path, LANDMARK_COLUMNS).points(LANDMARK_COLUMNS)
    if not len(points):
        raise InputError(f"{path} has no landmarks below its header. Add some, or leave the file out.")
    return points[:, :3], points[:, 3:]


def _paired_by_label(path: Path) -> tuple[Array, Array]:
    table = read_point_table(path, LPS_COLUMNS)
    on_mr: dict[str, int] = {}
    on_trus: dict[str, int] = {}
    for row, label in enumerate(map(str.lower, table.texts("label"))):
        if scan := _SCAN_IN_LABEL.search(label):
            (on_mr if scan[1] else on_trus)[re.sub(r"[\W_]", "", _SCAN_IN_LABEL.sub("", label))] = row
    if not on_mr or on_mr.keys() != on_trus.keys() or 2 * len(on_mr) != len(table.rows):
        raise InputError(
            f'{path} does not pair its points. Label each landmark twice, as in "MR apex" and "US apex", '
            f"or give a table with the columns {', '.join(LANDMARK_COLUMNS)}."
        )
    points = table.points(LPS_COLUMNS)
    return points[list(on_mr.values())], points[[on_trus[name] for name in on_mr]]
