"""`prosregnet register` on a generated 50,000 × 40,000 px pyramidal slide, and on its small copy."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks import huge_slides
from benchmarks.commands import cost_of
from benchmarks.tables import print_table
from prosregnet.geometry.affine import apply_affine, pixel_centres
from prosregnet.results.histology import HistologyResult

_RUNS = 3


def main() -> None:
    points = (0.3 + 0.05 * pixel_centres(9, 9).reshape(-1, 2)) * huge_slides.SIZE
    same_points = apply_affine(huge_slides.TO_SMALL, points), points
    places, rows = [], []
    with tempfile.TemporaryDirectory() as folder:
        for case, section_xy in zip(huge_slides.cases(), same_points, strict=True):
            out = Path(folder, case.stem)
            costs = [cost_of("register", case, "--out", out) for _ in range(_RUNS)]
            seconds, peak_gb = np.median([(cost.processor_seconds, cost.peak_gb) for cost in costs], axis=0)
            (section,) = HistologyResult.load(out).sections
            places.append(section.transform.section_to_mri(section_xy))
            rows.append([section.record.size, *(f"{value:.2f}" for value in (seconds, peak_gb))])
    print_table(["Slide, px", f"Processor seconds, median of {_RUNS}", "Peak, GB"], rows)
    print(f"The two put the same tissue {np.linalg.norm(places[0] - places[1], axis=1).mean():.3f} mm apart.")


if __name__ == "__main__":
    main()
