"""The default's accuracy on the validation pairs, beside simple baselines, and how well it estimates its error."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.trus.assessment import assess
from prosregnet.trus.choices import MetricName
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

    results = [
        (case, assess(pairs[case.folder], pose), pose)
        for case, pose in zip(cases, found["No `--initial`"], strict=True)
    ]
    held = sum(
        found.interval_mm[0] <= case.surface_error_mm(pose) <= found.interval_mm[1] for case, found, pose in results
    )
    print(f"\nOf {len(cases)} results, {sum(bool(found.review) for _, found, _ in results)} are flagged;", end=" ")
    print(
        f"the interval holds the truth in {held}; mean estimate {np.mean([found.error_mm for _, found, _ in results]):.2f} mm"
    )

    true_mm, learned_mm, cnn_mm, covered = [], [], [], []
    for case in cases:
        pair = pairs[case.folder]
        errors_mm = rng.uniform(0, 20, POSES_PER_CASE)
        poses = np.array([case.start(error_mm, rng) for error_mm in errors_mm])
        estimates = [assess(pair, pose) for pose in poses]
        true_mm += list(errors_mm)
        learned_mm += [estimate.error_mm for estimate in estimates]
        cnn_mm += list(multipass(build_metric(MetricName.CNN, pair, poses[0]), pair.centre_mr)(poses))
        covered += [
            each.interval_mm[0] <= truth <= each.interval_mm[1]
            for each, truth in zip(estimates, errors_mm, strict=True)
        ]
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
