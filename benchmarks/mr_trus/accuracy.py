"""The validation pairs: every figure of the default, and simple baselines and elastix beside it."""

import subprocess
from dataclasses import replace
from pathlib import Path
from time import process_time

import numpy as np
from scipy.spatial.transform import Rotation

from prosregnet.geometry.transform import Transform
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.pose import pose_through
from prosregnet.trus.registration import register_pair

from ..tables import print_table
from ..wholemount.peers import peers_python
from .cases import Case, mean_and_spread, networks, read_cases
from .figures import measure, print_figures


def centres_matched(pair: ScanPair, turn_deg: np.ndarray) -> Transform:
    rotation = Rotation.from_rotvec(turn_deg, degrees=True).as_matrix()
    return Transform(pose_through(rotation, pair.centre_mr, pair.trus_gland.centre_lps))


def elastix_rows(cases: list[Case]) -> list[list[str]]:
    command = [peers_python(), Path(__file__).with_name("elastix_worker.py"), *(case.folder for case in cases)]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    errors_mm, seconds = np.array([line.split() for line in lines], float).T
    return [["elastix on both contours", "", mean_and_spread(errors_mm), f"{seconds.mean():.2f}"]]


def main() -> None:
    cases, rng = read_cases(), np.random.default_rng(0)
    columns, found, seconds = {"No contour": [], "With the contour": []}, {}, {}
    for case in cases:
        for (name, figures), scans in zip(columns.items(), (case.scans, case.with_both_glands), strict=True):
            began = process_time()
            pair = ScanPair(scans, networks())
            elastic = register_pair(pair).transform(deformable=True)
            seconds.setdefault(f"{name}, elastic", []).append(process_time() - began)
            found.setdefault(f"{name}, rigid", []).append(replace(elastic, field=None))
            found.setdefault(f"{name}, elastic", []).append(elastic)
            figures.append(measure(pair, case.reference, case.landmarks, rng))
        for name, transform in {
            "No gland at all, rigid": register_pair(ScanPair(replace(case.scans, mr_gland=None), networks())).pose,
            "Both contours' centres matched": centres_matched(pair, np.zeros(3)),
            "And the usual tilt": centres_matched(pair, pair.calibration.votes.usual_turn_deg),
            "The reference pose": case.reference,
        }.items():
            found.setdefault(name, []).append(transform)
    print_figures(columns)
    rows = [
        [
            name,
            "" if transforms[0].field else mean_and_spread(list(map(Case.surface_error_mm, cases, transforms))),
            mean_and_spread(list(map(Case.landmark_error_mm, cases, transforms))),
            f"{np.mean(seconds[name]):.2f}" if name in seconds else "",
        ]
        for name, transforms in found.items()
    ]
    print_table(["Method", "Surface error, mm", "Landmark error, mm", "CPU seconds"], rows + elastix_rows(cases))


if __name__ == "__main__":
    main()
