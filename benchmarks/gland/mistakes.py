"""How often a wrong mask or a wrong scan is flagged: `python -m benchmarks.gland.mistakes [SPLIT]`."""

import sys
from collections import defaultdict

from prosregnet.gland.checks import check_mask
from prosregnet.gland.finding import find_gland

from ..tables import print_table
from .cases import masks_for, read_scans, wrong_scans

DATA_SETS = ("wholemount", "t2-glands")


def main(split: str = "validation") -> None:
    flagged: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for data_set in DATA_SETS:
        scans = read_scans(data_set, split)
        for scan, other in zip(scans, [*scans[1:], scans[0]], strict=True):
            found = find_gland(scan.t2)
            flagged["Sound, with no mask given"][data_set].append(bool(found.reasons))
            flagged["Sound, with the data set's own mask"][data_set].append(bool(check_mask(scan.gland, found)))
            for name, mask in masks_for(scan, other):
                flagged[name][data_set].append(bool(check_mask(mask, found)))
            for name, t2, mask in wrong_scans(scan):
                flagged[name][data_set].append(bool(check_mask(mask, find_gland(t2))))
    rows = ([name, *(f"{sum(each)} of {len(each)}" for each in row.values())] for name, row in flagged.items())
    print_table(["Flagged", *DATA_SETS], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
