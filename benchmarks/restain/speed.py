"""Time, memory and error of `prosregnet restain` on generated slides of 50,000 × 40,000 px."""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import huge_slides
from benchmarks.commands import cost_of
from benchmarks.tables import print_table
from prosregnet.geometry.affine import apply_affine, pixel_centres
from prosregnet.results.restain import TRANSFORM_FILE, RestainResult

from .pairs import KnownPair


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--also", choices=["deformable", "write-image"], help="an option to give the command")
    parser.add_argument("--stains", type=int, nargs="+", default=[1, 5], help="how many moving slides, run by run")
    options = parser.parse_args()
    points = (0.3 + 0.05 * pixel_centres(9, 9).reshape(-1, 2)) * huge_slides.SIZE
    partners = apply_affine(np.linalg.inv(huge_slides.RESTAINED_TO_ORIGINAL), points)
    pair = KnownPair("huge", *huge_slides.restained_pair(), points, partners)
    rows = [_row(pair, count, [f"--{options.also}"] if options.also else []) for count in options.stains]
    print_table(["Stains", "Seconds", "Processor seconds", "Peak, GB", "Median error, px", "Exit status"], rows)


def _row(pair: KnownPair, count: int, options: list[str]) -> list[object]:
    """Each stain is a copy of the one moving slide. The command cannot know that, and does all its work for each."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "result")
        stains = [shutil.copy(pair.moving, Path(folder, f"stain-{number}.tif")) for number in range(count)]
        cost = cost_of("restain", pair.fixed, *stains, "--out", out, *options)
        transforms = [RestainResult.load(path.parent).transform for path in out.rglob(TRANSFORM_FILE)]
    error_px = max(np.median(pair.errors_px(each)) for each in transforms)
    figures = f"{cost.seconds:.1f}", f"{cost.processor_seconds:.1f}", f"{cost.peak_gb:.2f}", f"{error_px:.2f}"
    return [count, *figures, cost.status]


if __name__ == "__main__":
    main()
