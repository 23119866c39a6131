"""Errors on real tissue beside a SIFT peer."""

import argparse
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmarks.tables import print_table
from prosregnet.geometry.affine import fit_affine
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.io.slides.slide import open_slide
from prosregnet.restain.registration import Alignment, align_slides

from .pairs import (
    KnownPair,
    kidney_pair,
    lung_pair,
    restained_pairs,
    scanned_pairs,
    serial_pairs,
    turned,
)
from .sift import align_by_sift


def aligned(fixed: Path, moving: Path, **options: object) -> Alignment:
    with open_slide(fixed) as first, open_slide(moving) as second:
        return align_slides(first, second, **options)


def print_errors(pairs: Iterable[KnownPair], *, deformable: bool = False) -> None:
    rows, medians = [], []
    for pair in pairs:
        alignment = aligned(pair.fixed, pair.moving, deformable=deformable)
        errors, peer_errors = (
            pair.errors_px(each) for each in (alignment.transform, align_by_sift(pair.fixed, pair.moving))
        )
        medians.append([np.median(errors), np.median(peer_errors)])
        figures = (f"{value:.2f}" for value in (*medians[-1], errors.mean(), errors.max()))
        rows.append([pair.name + ", deformable" * deformable, *figures, " ".join(alignment.review) or "no"])
    rows.append([f"Median of {len(medians)}", *(f"{value:.2f}" for value in np.median(medians, axis=0)), "", "", ""])
    print_table(["Pair", "Median, px", "SIFT peer's median", "Mean", "Largest", "Asks for review"], rows)


def main() -> None:
    parts = ["restained", "scanners", "serial", "landmarks"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seed", type=int, default=0, help="of the angles, scales and stains")
    options = parser.parse_args()
    if "restained" in options.only:
        with tempfile.TemporaryDirectory() as folder:
            print_errors(restained_pairs(Path(folder), options.seed))
    if "scanners" in options.only:
        print_errors(scanned_pairs())
    if "serial" in options.only:
        with tempfile.TemporaryDirectory() as folder:
            print_errors(serial_pairs(Path(folder), options.seed), deformable=True)
    if "landmarks" in options.only:
        real = [kidney_pair(), lung_pair()]
        print_errors(real)
        with tempfile.TemporaryDirectory() as folder:
            angles_deg = np.random.default_rng(options.seed).uniform(0, 360, 8)
            views = [turned(real[1], Path(folder), each, mirrored=n % 2 == 1) for n, each in enumerate(angles_deg)]
            print_errors([*real, *views], deformable=True)
        for pair in real:
            fitted = SlideTransform(np.linalg.inv(fit_affine(pair.moving_points, pair.fixed_points)))
            print(f"{pair.name}: an affine fitted to the landmarks leaves {np.median(pair.errors_px(fitted)):.2f} px.")


if __name__ == "__main__":
    main()
