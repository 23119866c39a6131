"""The figures behind the learned metric's constants, with each training pair read by networks that never saw it."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.trus import optimizers
from prosregnet.trus.assessment import assess
from prosregnet.trus.metrics.learned import FROM_IMAGE, WITH_CONTOUR, Calibration, LearnedMetric
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.pose import moved

from ..tables import print_table
from .cases import Case, blind_networks, read_cases

TRIALS = {"surface_weight": (0, 1), "regression_shares": ((0, 0), (1, 1)), "contour_share": (0.4, 1)}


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


def describe_axes(cases: list[Case], pairs: list[ScanPair], chosen: Calibration) -> None:
    rows = []
    for name, calibration in (
        ("U-Net alone", replace(chosen, regression_shares=(0, 0))),
        ("With the regressor", chosen),
    ):
        errors = []
        for case, pair in zip(cases, pairs, strict=True):
            miss = np.linalg.solve(case.reference, best_pose(pair, calibration))
            turn_deg = Rotation.from_matrix(miss[:3, :3]).as_rotvec(degrees=True)
            errors.append([*(apply_affine(miss, pair.centre_mr) - pair.centre_mr), *turn_deg])
        rows.append([name, *(f"{each:.1f}" for each in np.sqrt(np.mean(np.square(errors), axis=0)))])
    print_table(["Root mean square", "L, mm", "P, mm", "S, mm", "About L, °", "About P, °", "About S, °"], rows)
    flagged = sum(bool(assess(pair, best_pose(pair, chosen)).review) for pair in pairs)
    print(f"\n{flagged} of {len(pairs)} good pairs are flagged")


def main() -> None:
    cases = read_cases("train")
    blind = blind_networks(cases)
    header = [*TRIALS, "Median TRE", "Mean TRE", "Landmarks", "Estimate", "Truth less estimate: results", "any pose"]

    for chosen, scans in ((FROM_IMAGE, "scans"), (WITH_CONTOUR, "with_both_glands")):
        pairs = [ScanPair(getattr(case, scans), each) for case, each in zip(cases, blind, strict=True)]
        trials = [chosen, *(replace(chosen, **{name: value}) for name, values in TRIALS.items() for value in values)]
        print_table(header, (describe(cases, pairs, trial) for trial in trials))
        describe_axes(cases, pairs, chosen)


if __name__ == "__main__":
    main()
