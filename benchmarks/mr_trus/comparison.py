"""The table of Haskins et al. 2019 on the validation pairs: metrics by optimisers by starts, and multipass."""

import sys
from collections.abc import Iterator
from time import process_time

import numpy as np

from prosregnet.trus.choices import MetricName, OptimizerName
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.registration import PASSES, register_pair

from ..tables import print_table
from .cases import mean_and_spread, networks, read_cases

STARTS_MM = (8, 16)


def rows(metrics: list[MetricName]) -> Iterator[list[object]]:
    cases, rng = read_cases(), np.random.default_rng(0)
    pairs = [ScanPair(case.scans, networks()) for case in cases]
    starts = [[case.start(error_mm, rng) for case in cases] for error_mm in STARTS_MM]
    runs = [(metric, optimizer, 1) for metric in metrics for optimizer in OptimizerName]
    runs += [(MetricName.CNN, OptimizerName.DINO, PASSES)] * (MetricName.CNN in metrics)
    for metric, optimizer, passes in runs:
        began = process_time()
        errors_mm = [
            [
                case.surface_error_mm(register_pair(pair, start, metric, optimizer, passes=passes).pose)
                for case, pair, start in zip(cases, pairs, poses, strict=True)
            ]
            for poses in starts
        ]
        seconds = (process_time() - began) / np.size(errors_mm)
        yield [f"`{metric}`", f"`{optimizer}`", passes, *map(mean_and_spread, errors_mm), f"{seconds:.2f}"]


if __name__ == "__main__":
    chosen = [MetricName(name) for name in sys.argv[1:] or ("cnn", "mi", "mind")]
    print_table(["Metric", "Optimiser", "Passes", "From 8 mm", "From 16 mm", "CPU seconds"], rows(chosen))
