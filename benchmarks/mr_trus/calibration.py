"""The figures behind the learned metric's constants, with each training pair read by the network that never saw it."""

from dataclasses import replace

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.training.trus import held_out_fold
from prosregnet.trus import optimizers
from prosregnet.trus.metrics.learned import FROM_IMAGE, WITH_CONTOUR, Calibration, LearnedMetric
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.pose import moved

from ..tables import print_table
from .cases import Case, networks, read_cases

TRIALS = {"surface_weight": (0, 1), "outline_share": (0, 1), "usual_tilt_share": (0,)}


def best_pose(pair: ScanPair, calibration: Calibration) -> Array:
    metric, start = LearnedMetric(pair, pair.trus_reading(), calibration), pair.centred_pose()
    step = optimizers.bfgs(lambda steps: metric(moved(start, steps, pair.centre_mr)), np.zeros(6))
    return moved(start, step, pair.centre_mr)[0]


def describe(cases: list[Case], pairs: list[ScanPair], calibration: Calibration) -> list[str]:
    rng, rows = np.random.default_rng(0), []
    for case, pair in zip(cases, pairs, strict=True):
        poses = np.array([best_pose(pair, calibration), *(case.start(rng.uniform(0, 20), rng) for _ in range(20))])
        estimates_mm = LearnedMetric(pair, pair.trus_reading(), calibration)(poses)
        errors_mm = np.array([case.surface_error_mm(pose) for pose in poses])
        rows.append([errors_mm[0], case.landmark_error_mm(poses[0]), estimates_mm[0], *(errors_mm - estimates_mm)])
    table = np.array(rows)
    misses = [
        " to ".join(f"{each:+.1f}" for each in np.percentile(part, [5, 95])) for part in (table[:, 3], table[:, 4:])
    ]
    return [
        *(str(getattr(calibration, name)) for name in TRIALS),
        *(f"{value:.2f}" for value in (np.median(table[:, 0]), *table[:, :3].mean(axis=0))),
        *misses,
    ]


def main() -> None:
    cases = read_cases("train")
    folds = held_out_fold([case.folder for case in cases])
    blind = [replace(networks(), trus=(networks().trus[fold],)) for fold in folds]
    header = [*TRIALS, "Median TRE", "Mean TRE", "Landmarks", "Estimate", "Truth less estimate: results", "any pose"]

    for chosen, scans in ((FROM_IMAGE, "scans"), (WITH_CONTOUR, "with_both_glands")):
        pairs = [ScanPair(getattr(case, scans), each) for case, each in zip(cases, blind, strict=True)]
        trials = [chosen, *(replace(chosen, **{name: value}) for name, values in TRIALS.items() for value in values)]
        print_table(header, (describe(cases, pairs, trial) for trial in trials))


if __name__ == "__main__":
    main()
