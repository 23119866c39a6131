"""How often a wrong mask or a wrong scan is flagged: `python -m benchmarks.gland.mistakes [SPLIT]`."""

import sys
from collections import defaultdict

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Mask
from prosregnet.histology.inputs.mri_gland import settle_gland
from prosregnet.io.volumes.volume import Volume

from ..tables import print_table
from .cases import masks_for, read_scans, wrong_scans

DATA_SETS = ("wholemount", "t2-glands")


def _is_flagged(t2: Volume, mask: Mask | None) -> bool:
    try:
        return bool(settle_gland(t2, mask, None, check=True).reasons)
    except InputError:
        return True


def main(split: str = "validation") -> None:
    flagged: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for data_set in DATA_SETS:
        scans = read_scans(data_set, split)
        for scan, other in zip(scans, [*scans[1:], scans[0]], strict=True):
            cases = [
                ("Sound, with no mask given", scan.t2, None),
                ("Sound, with the data set's own mask", scan.t2, scan.gland),
                *((name, scan.t2, mask) for name, mask in masks_for(scan, other)),
                *wrong_scans(scan),
            ]
            for name, t2, mask in cases:
                flagged[name][data_set].append(_is_flagged(t2, mask))
    rows = ([name, *(f"{sum(each)} of {len(each)}" for each in row.values())] for name, row in flagged.items())
    print_table(["Flagged", *DATA_SETS], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
