"""Errors on real tissue beside a SIFT peer, and on slides that must not align."""

import argparse
import itertools
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmarks.tables import print_table
from benchmarks.wholemount.cases import patient_folders
from prosregnet.geometry.affine import fit_affine
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.io.slides.slide import open_slide
from prosregnet.restain.registration import Alignment, align_slides

from .pairs import PAIRS, TISSUES, KnownPair, kidney_pair, restained_pairs, scanned_pairs, serial_pairs
from .peer import align_by_sift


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


def print_unrelated() -> None:
    """Other organs, and what is harder: whole-mount prostates of other patients."""
    organs = [*TISSUES[:5], PAIRS / "restain-bladder/dapi.png", PAIRS / "four-scanners/aperio.svs"]
    prostates = [min(folder.glob("sections/*.jpg")) for folder in patient_folders("train")]
    groups = {"organs": list(itertools.combinations(organs, 2)), "prostates": list(itertools.pairwise(prostates))}
    rows = []
    for name, pairs in groups.items():
        found = [aligned(*pair) for pair in pairs]
        refused, passed = sum(each.evidence is None for each in found), sum(not each.review for each in found)
        rows.append([name, len(pairs), refused, len(pairs) - refused - passed, passed])
    print_table(["Unrelated", "Pairs", "No alignment found", "Aligned, asks for review", "Passed"], rows)


def main() -> None:
    parts = ["restained", "scanners", "serial", "unrelated"]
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
        kidney = kidney_pair()
        print_errors([kidney])
        print_errors([kidney], deformable=True)
        fitted = SlideTransform(np.linalg.inv(fit_affine(kidney.moving_points, kidney.fixed_points)))
        print(f"An affine fitted to the landmarks themselves leaves {np.median(kidney.errors_px(fitted)):.2f} px.")
    if "unrelated" in options.only:
        print_unrelated()


if __name__ == "__main__":
    main()
