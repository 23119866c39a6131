"""Jobs of the MRTRUSRegistration module. `scans` is the path of a file that `Scans.save` wrote."""

from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.phantoms.fusion import write_fusion_phantom
from prosregnet.progress import Progress, portion
from prosregnet.trus.assessment import assess
from prosregnet.trus.choices import MetricName, OptimizerName
from prosregnet.trus.networks import load_networks
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.registration import register_pair
from prosregnet.trus.scans import Scans


def register(
    scans: str, initial: list[list[float]] | None, metric: str, optimizer: str, progress: Progress
) -> list[list[float]]:
    progress(0, "Finding the gland")
    start = None if initial is None else np.array(initial)
    searching = portion(progress, 0.3, 1)
    pose = register_pair(_pair(scans), start, MetricName(metric), OptimizerName(optimizer), progress=searching)
    return list(pose.tolist())


def score(scans: str, poses: list[list[list[float]]]) -> list[dict[str, Any]]:
    return [asdict(assess(_pair(scans), pose)) for pose in np.array(poses)]


def surface(scans: str) -> Array:
    """The MR points that errors are measured at."""
    return _pair(scans).surface_mr


def demo(folder: str) -> dict[str, Any]:
    return asdict(write_fusion_phantom(Path(folder)))


@lru_cache(maxsize=1)
def _pair(scans: str) -> ScanPair:
    return ScanPair(Scans.load(Path(scans)), load_networks(None, "auto"))
