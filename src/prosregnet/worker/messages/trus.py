"""Jobs of the MRTRUSRegistration module. `scans` is a file that `Scans.save` wrote."""

from dataclasses import dataclass
from pathlib import Path

from prosregnet.geometry.affine import Array
from prosregnet.phantoms.fusion import FusionPhantom
from prosregnet.trus.choices import MetricName, OptimizerName
from prosregnet.trus.estimate import Estimate
from prosregnet.worker.wire import Job


@dataclass(frozen=True)
class FindPose(Job[Array]):
    scans: Path
    initial: Array | None
    metric: MetricName
    optimizer: OptimizerName


@dataclass(frozen=True)
class ScorePoses(Job[list[Estimate]]):
    scans: Path
    poses: list[Array]


@dataclass(frozen=True)
class FindSurface(Job[Array]):
    """The MR points that errors are measured at."""

    scans: Path


@dataclass(frozen=True)
class WriteDemo(Job[FusionPhantom]):
    folder: Path
