"""`prosregnet register` on a generated 50,000 × 40,000 px pyramidal slide, and on its small copy."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks import huge_slides
from benchmarks.commands import cost_of
from prosregnet.geometry.affine import apply_affine, pixel_centres
from prosregnet.io.histology_result import HistologyResult

_RUNS = 3


def main() -> None:
    points = (0.3 + 0.05 * pixel_centres(9, 9).reshape(-1, 2)) * huge_slides.SIZE
    same_points = apply_affine(huge_slides.TO_SMALL, points), points
    places = []
    print(f"| Slide | Seconds, median of {_RUNS} | Of that, after start-up | Peak, GB |\n|" + "---|" * 4)
    with tempfile.TemporaryDirectory() as folder:
        for case, section_xy in zip(huge_slides.cases(), same_points, strict=True):
            out = Path(folder, case.stem)
            seconds, peak_gb, _ = np.median([cost_of("register", case, "--out", out) for _ in range(_RUNS)], axis=0)
            result = HistologyResult.load(out)
            working_s = sum(lap for name, lap in result.record.timings_s.items() if name != "load")
            (section,) = result.sections
            places.append(section.transform.section_to_mri(section_xy))
            print(f"| {section.record.size} | {seconds:.2f} | {working_s:.2f} | {peak_gb:.2f} |")
    print(f"The two put the same tissue {np.linalg.norm(places[0] - places[1], axis=1).mean():.3f} mm apart.")


if __name__ == "__main__":
    main()
