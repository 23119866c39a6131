"""Time, memory and error of `prosregnet restain` on a generated 50,000 × 40,000 px pair, beside a SIFT peer."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import huge_slides
from benchmarks.commands import cost_of
from benchmarks.tables import print_table
from prosregnet.geometry.affine import apply_affine, pixel_centres
from prosregnet.results.restain import IMAGE_FILE, RestainResult

from .pairs import KnownPair
from .peer import align_by_sift


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--also", choices=["deformable", "write-image"], help="an option to give the command")
    also = parser.parse_args().also
    points = (0.3 + 0.05 * pixel_centres(9, 9).reshape(-1, 2)) * huge_slides.SIZE
    partners = apply_affine(np.linalg.inv(huge_slides.RESTAINED_TO_ORIGINAL), points)
    pair = KnownPair("huge", *huge_slides.restained_pair(), points, partners)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "result")
        cost = cost_of("restain", pair.fixed, pair.moving, "--out", out, *([f"--{also}"] if also else []))
        error_px = np.median(pair.errors_px(RestainResult.load(out).transform))
        ours = [f"restain {also or ''}", f"{cost.seconds:.1f}", f"{cost.peak_gb:.2f}", f"{error_px:.2f}", cost.status]
        began = time.perf_counter()
        error_px = np.median(pair.errors_px(align_by_sift(pair.fixed, pair.moving)))
        peer = ["SIFT peer, estimating alone", f"{time.perf_counter() - began:.1f}", "", f"{error_px:.2f}", ""]
        print_table(["", "Seconds", "Peak, GB", "Median error, px", "Exit status"], [ours, peer])
        for path in (pair.fixed, pair.moving, *out.glob(IMAGE_FILE)):
            print(f"{path.name} holds {path.stat().st_size / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
