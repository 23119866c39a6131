"""The default's accuracy on the validation pairs, beside simple baselines, and how well it estimates its error."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.trus.assessment import assess
from prosregnet.trus.choices import MetricName
from prosregnet.trus.estimate import Estimate
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.pose import pose_through
from prosregnet.trus.registration import build_metric, multipass, register_pair

from ..tables import print_table
from .cases import Case, mean_and_spread, networks, read_cases

POSES_PER_CASE = 40


def main() -> None:
    cases, rng = read_cases(), np.random.default_rng(0)
    pairs = {case.folder: ScanPair(case.scans, networks()) for case in cases}

    def centres_matched(case: Case) -> Array:
        pair = ScanPair(case.with_both_glands, networks())
        return pose_through(np.eye(3), pair.centre_mr, pair.trus_gland.centre_lps)

    methods: dict[str, Callable[[Case], Array]] = {
        "No `--initial`": lambda case: register_pair(pairs[case.folder]),
        "From 8 mm": lambda case: register_pair(pairs[case.folder], case.start(8, rng)),
        "From 16 mm": lambda case: register_pair(pairs[case.folder], case.start(16, rng)),
        "No gland at all": lambda case: register_pair(ScanPair(replace(case.scans, mr_gland=None), networks())),
        "Both glands": lambda case: register_pair(ScanPair(case.with_both_glands, networks())),
        "Baseline: both contours' centres matched": centres_matched,
        "The reference pose": lambda case: case.reference,
    }
    found = {name: [method(case) for case in cases] for name, method in methods.items()}
    print_table(
        ["Start and inputs", "Surface TRE, mm", "Landmark error, mm"],
        [
            (
                name,
                *(
                    mean_and_spread(list(map(error, cases, poses)))
                    for error in (Case.surface_error_mm, Case.landmark_error_mm)
                ),
            )
            for name, poses in found.items()
        ],
    )

    describe_results(cases, pairs, found["No `--initial`"])
    describe_estimates(cases, pairs, rng)


def holds(estimate: Estimate, error_mm: float) -> bool:
    return estimate.interval_mm[0] <= error_mm <= estimate.interval_mm[1]


def describe_results(cases: list[Case], pairs: dict[Path, ScanPair], poses: list[Array]) -> None:
    estimates = [assess(pairs[case.folder], pose) for case, pose in zip(cases, poses, strict=True)]
    true_mm, estimated_mm = list(map(Case.surface_error_mm, cases, poses)), [each.error_mm for each in estimates]
    print(
        f"\nOf {len(cases)} results, {sum(bool(each.review) for each in estimates)} are flagged and the interval holds "
        f"the truth in {sum(map(holds, estimates, true_mm))}. Estimates run from {min(estimated_mm):.1f} to "
        f"{max(estimated_mm):.1f} mm, and true errors from {min(true_mm):.1f} to {max(true_mm):.1f} mm."
    )


def describe_estimates(cases: list[Case], pairs: dict[Path, ScanPair], rng: np.random.Generator) -> None:
    true_mm, learned_mm, cnn_mm, covered = [], [], [], []
    for case in cases:
        pair = pairs[case.folder]
        errors_mm = rng.uniform(0, 20, POSES_PER_CASE)
        poses = np.array([case.start(error_mm, rng) for error_mm in errors_mm])
        estimates = [assess(pair, pose) for pose in poses]
        true_mm += list(errors_mm)
        learned_mm += [estimate.error_mm for estimate in estimates]
        cnn_mm += list(multipass(build_metric(MetricName.CNN, pair, poses[0]), pair.centre_mr)(poses))
        covered += map(holds, estimates, errors_mm)
    print_table(
        ["Estimate", "Correlation", "Mean absolute error, mm"],
        [
            (name, f"{np.corrcoef(true_mm, values)[0, 1]:.3f}", f"{np.abs(np.subtract(true_mm, values)).mean():.2f}")
            for name, values in (("learned", learned_mm), ("cnn", cnn_mm))
        ],
    )
    print(f"\nThe interval holds the truth for {np.mean(covered):.0%} of {len(covered)} poses")


if __name__ == "__main__":
    main()
