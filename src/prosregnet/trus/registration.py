"""Finding a transform: afresh, from a pose set by hand, or as guide pairs steer it."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from prosregnet.geometry.affine import Array
from prosregnet.geometry.transform import Transform
from prosregnet.progress import Progress, silent
from prosregnet.trus import optimizers
from prosregnet.trus.belief import CONTOUR_NOISE_MM, Belief
from prosregnet.trus.choices import MetricName, OptimizerName
from prosregnet.trus.finding.votes import DEGREES_TO_RADIANS
from prosregnet.trus.metrics.cnn import cnn_metric
from prosregnet.trus.metrics.mind import Mind
from prosregnet.trus.metrics.mutual_information import MutualInformation
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.pose import NO_PAIRS, PointPairs, moved
from prosregnet.trus.working.sampling import as_tensor, motions_about

Metric = Callable[[Tensor], Tensor]
"""From a batch of poses to their costs, both on the pair's device."""

PASSES = 5
_JITTER = np.array([0.25, 0.25, 0.25, 1.0, 1.0, 1.0])
_HAND_SPREADS = np.array([1.0, 1.0, 1.0, 3.0, 3.0, 3.0]) * DEGREES_TO_RADIANS
_FOUND_CONTOUR_NOISE_MM = 15.0


def register_pair(
    pair: ScanPair,
    initial: Transform | None = None,
    metric: MetricName = MetricName.LEARNED,
    optimizer: OptimizerName = OptimizerName.DINO,
    *,
    guide: PointPairs = NO_PAIRS,
    passes: int | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Belief:
    """Centred on the pose found from `initial`, or from the glands' centres.

    The `learned` metric is the error expected under the belief. That is least at the belief's own pose, so it needs no
    search, and takes only a quarter turn from `initial`. For the others, `passes` applies to the last, local search.
    """
    if metric == MetricName.LEARNED:
        return pair.belief(pair.upright_turn(initial)).with_pairs(guide)
    start = initial or pair.centred_pose()
    single = build_metric(metric, pair, start)
    pose, pivot = (as_tensor(each, pair.device) for each in (start.affine, pair.centre_mr))
    batches = 0

    def cost(measure: Metric, message: str, steps: Array | Tensor) -> Tensor:
        nonlocal batches
        batches += 1
        progress(batches / (batches + optimizers.GENERATIONS), message)
        return measure(pose @ motions_about(pivot, as_tensor(steps, pair.device)))

    step = np.zeros(6)
    if optimizer == OptimizerName.DINO:
        step = optimizers.evolve(partial(cost, single, "Searching"), seed, pair.device)
    descend = optimizers.powell if optimizer == OptimizerName.POWELL else optimizers.bfgs
    averaged = multipass(single, pivot, passes or (PASSES if metric == MetricName.CNN else 1), seed)
    step = descend(lambda steps: cost(averaged, "Refining", steps).cpu().numpy().astype(float), step)
    return steer_from(pair, Transform(moved(start.affine, step, pair.centre_mr)[0]), guide)


def steer_from(pair: ScanPair, pose: Transform, guide: PointPairs) -> Belief:
    """`pose`, moved by the guide pairs alone."""
    return pair.belief(pair.upright_turn(pose)).centred_on(pose).with_pairs(guide)


def refine_pose(pair: ScanPair, pose: Transform, guide: PointPairs = NO_PAIRS) -> Belief:
    """Settle a pose set by hand onto the capsule and the guide pairs. No step leads back to the automatic pose."""
    turn = pair.upright_turn(pose)
    held = pair.belief(turn).with_pairs(guide).held_near(pose, _HAND_SPREADS)
    noise_mm = CONTOUR_NOISE_MM if pair.trus_gland else _FOUND_CONTOUR_NOISE_MM
    return held.with_contour(pair.trus_distance(turn), noise_mm).with_pairs(guide)


def build_metric(name: MetricName, pair: ScanPair, start: Transform) -> Metric:
    """Any but `learned`."""
    if name == MetricName.CNN:
        return partial(cnn_metric, pair)
    return MutualInformation(pair) if name == MetricName.MI else Mind(pair, start)


def multipass(metric: Metric, pivot_mr: Tensor, passes: int = PASSES, seed: int = 0) -> Metric:
    """The metric's mean over slightly moved copies of each pose.

    The moves are drawn once and centred, so that a gradient sees no noise and the best pose is not shifted.
    """
    steps = np.random.default_rng(seed).uniform(-_JITTER, _JITTER, (passes, 6))
    steps = np.clip(steps - steps.mean(axis=0), -_JITTER, _JITTER)
    jitters = motions_about(pivot_mr, as_tensor(steps, pivot_mr.device))
    return lambda poses: torch.stack([metric(poses @ jitter) for jitter in jitters]).mean(dim=0)
