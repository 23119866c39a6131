"""Dice and time, on scans as they are and as users have them: `python -m benchmarks.gland.accuracy [SPLIT]`."""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from prosregnet.geometry.affine import affine_from
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.gland.finding import find_gland
from prosregnet.histology.mapping.measures import dice
from prosregnet.io.volumes.volume import Volume, resample
from prosregnet.results.gland import PERIPHERAL_ZONE

from ..tables import print_table
from .cases import Scan, read_scans


def variants(scan: Scan) -> Iterator[tuple[str, Scan]]:
    grid = scan.t2.grid
    middle = int(np.nonzero(scan.gland)[0].mean())
    pixels = round(100 / grid.spacing_mm[0])
    axes = grid.index_to_lps[:3, :3]
    wide = VolumeGrid((grid.size[0] + pixels, grid.size[1] + pixels, grid.size[2]), affine_from(axes, grid.origin_lps))
    three = VolumeGrid((*grid.size[:2], 3), affine_from(axes, grid.origin_lps + axes[:, 2] * (middle - 1)))
    thin = VolumeGrid((*grid.size[:2], 3 * grid.size[2] - 2), affine_from(axes / [1, 1, 3], grid.origin_lps))
    yield "As stored", scan
    for name, other in {"70 mm off centre": wide, "Three slices": three, "Slices a third as thick": thin}.items():
        gland = resample(Volume(scan.gland, grid), other, nearest=True)
        t2 = Volume(resample(scan.t2, other, nearest=False), other)
        yield name, replace(scan, t2=t2, gland=gland, zones=None)


def main(split: str = "validation") -> None:
    scans = read_scans("t2-glands", split)
    find_gland(scans[0].t2)
    scores, seconds, rows = defaultdict(list), [], []
    for scan in scans:
        for name, variant in variants(scan):
            start = time.process_time()
            found = find_gland(variant.t2)
            scores[name].append(dice(found.gland, variant.gland))
            if variant is scan:
                seconds.append(time.process_time() - start)
                rows.append([scan.name, f"{scores[name][-1]:.3f}", f"{found.certainty:.3f}", len(found.reasons)])
            if variant.zones is not None:
                scores["Peripheral zone"].append(dice(found.zones == PERIPHERAL_ZONE, variant.zones == PERIPHERAL_ZONE))
    excerpts = read_scans("wholemount", split)
    scores["Slices of wholemount"] = [dice(find_gland(scan.t2).gland, scan.gland) for scan in excerpts]
    print_table(["Scan", "Dice", "Certainty", "Reasons"], rows)
    rows = [[name, len(each), f"{np.mean(each):.3f}", f"{min(each):.3f}"] for name, each in scores.items()]
    print_table(["", "Scans", "Mean Dice", "Worst"], rows)
    print(f"\nProcessor seconds a scan: mean {np.mean(seconds):.2f}, most {max(seconds):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
