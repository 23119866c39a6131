"""Finding the pose that a metric likes best."""

from collections.abc import Callable

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.progress import Progress, silent
from prosregnet.trus import optimizers
from prosregnet.trus.choices import MetricName, OptimizerName
from prosregnet.trus.metrics.cnn import CnnMetric
from prosregnet.trus.metrics.learned import LearnedMetric
from prosregnet.trus.metrics.mind import Mind
from prosregnet.trus.metrics.mutual_information import MutualInformation
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.pose import moved

Metric = Callable[[Array], Array]

PASSES = 5
_JITTER = np.array([0.25, 0.25, 0.25, 1.0, 1.0, 1.0])


def build_metric(name: MetricName, pair: ScanPair, start: Array) -> Metric:
    match name:
        case MetricName.LEARNED:
            return LearnedMetric(pair, pair.trus_reading(start))
        case MetricName.CNN:
            return CnnMetric(pair)
        case MetricName.MI:
            return MutualInformation(pair)
        case MetricName.MIND:
            return Mind(pair, start)


def multipass(metric: Metric, pivot_mr: Array, passes: int = PASSES, seed: int = 0) -> Metric:
    """The metric's mean over slightly moved copies of each pose.

    The moves are drawn once and centred, so that a gradient sees no noise and the best pose is not shifted.
    """
    steps = np.random.default_rng(seed).uniform(-_JITTER, _JITTER, (passes, 6))
    jitters = moved(np.eye(4), np.clip(steps - steps.mean(axis=0), -_JITTER, _JITTER), pivot_mr)
    return lambda poses: np.mean([metric(poses @ jitter) for jitter in jitters], axis=0)


def register_pair(
    pair: ScanPair,
    initial: Array | None = None,
    metric: MetricName = MetricName.LEARNED,
    optimizer: OptimizerName = OptimizerName.DINO,
    *,
    passes: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Array:
    """The pose found from `initial`, or from the glands' centres.

    `passes` applies to the last, local search. It defaults to five for the networks and one for the others.
    """
    start = pair.centred_pose() if initial is None else initial
    single = build_metric(metric, pair, start)
    if passes is None:
        passes = PASSES if metric in (MetricName.LEARNED, MetricName.CNN) else 1
    batches = 0

    def cost_of(measure: Metric, message: str) -> optimizers.Cost:
        def cost(steps: Array) -> Array:
            nonlocal batches
            batches += 1
            progress(batches / (batches + optimizers.GENERATIONS), message)
            return measure(moved(start, steps, pair.centre_mr)).astype(float)

        return cost

    step = np.zeros(6)
    if optimizer == OptimizerName.DINO:
        step = optimizers.evolve(cost_of(single, "Searching"), seed)
    descend = optimizers.powell if optimizer == OptimizerName.POWELL else optimizers.bfgs
    step = descend(cost_of(multipass(single, pair.centre_mr, passes, seed), "Refining"), step)
    return np.asarray(moved(start, step, pair.centre_mr)[0])
