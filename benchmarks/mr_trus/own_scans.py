"""A short training on sharp phantoms, scored on other phantoms beside the shipped weights.

`python -m benchmarks.mr_trus.own_scans FOLDER` keeps the phantoms and weights there, and resumes a stopped run.
"""

import sys
from pathlib import Path
from time import process_time

import numpy as np

from prosregnet.api.training import train_network
from prosregnet.phantoms.fusion import write_fusion_phantom
from prosregnet.trus.assessment import assess
from prosregnet.trus.networks import Networks, load_networks
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.registration import register_pair

from ..tables import print_table
from .cases import Case, mean_and_spread, read_case

TRAINING_SEEDS, TEST_SEEDS = range(100, 124), range(1, 13)
BRIEFLY = {"trus_epochs": 4, "mr_epochs": 2, "reversal_epochs": 3, "cnn_epochs": 4}


def phantom(folder: Path, seed: int) -> Path:
    if not (folder / f"p{seed}" / "targets.csv").exists():
        write_fusion_phantom(folder / f"p{seed}", seed)
    return folder / f"p{seed}"


def row(name: str, networks: Networks, cases: list[Case]) -> list[object]:
    pairs = [ScanPair(case.scans, networks) for case in cases]
    poses = [register_pair(pair).pose for pair in pairs]
    found, errors_mm = list(map(assess, pairs, poses)), list(map(Case.surface_error_mm, cases, poses))
    held = sum(each.interval_mm[0] <= mm <= each.interval_mm[1] for each, mm in zip(found, errors_mm, strict=True))
    return [
        name,
        networks.calibration.blur_mm,
        mean_and_spread(errors_mm),
        mean_and_spread(list(map(Case.landmark_error_mm, cases, poses))),
        f"{np.mean([each.error_mm for each in found]):.2f}",
        *(f"{count} of {len(cases)}" for count in (held, sum(bool(each.reasons) for each in found))),
    ]


def main(folder: Path) -> None:
    for seed in TRAINING_SEEDS:
        phantom(folder / "train", seed)
    began = process_time()
    train_network("trus", folder / "train", folder / "weights", settings=BRIEFLY, device="cpu")
    print(f"Training took {(process_time() - began) / 60:.1f} minutes of processor time.")
    cases = [read_case(phantom(folder / "validation", seed)) for seed in TEST_SEEDS]
    print_table(
        ["Weights", "Blur, mm", "Surface error, mm", "Landmark error, mm", "Estimate, mm", "Range holds", "Flagged"],
        [row(name, load_networks(at, "cpu"), cases) for name, at in (("Shipped", None), ("Own", folder / "weights"))],
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
