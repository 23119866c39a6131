"""Jobs of the MRTRUSRegistration module. `scans` is a file that holds pickled `Scans`."""

from dataclasses import dataclass
from pathlib import Path

from prosregnet.geometry.affine import Array
from prosregnet.geometry.transform import Transform
from prosregnet.io.volumes.volume import Volume
from prosregnet.phantoms.fusion import FusionPhantom
from prosregnet.trus.choices import MetricName, OptimizerName
from prosregnet.trus.deformation import Deformation
from prosregnet.trus.estimate import PoseAssessment
from prosregnet.trus.pose import PointPairs
from prosregnet.worker.wire import Job


@dataclass(frozen=True, eq=False)
class Alignment:
    pose: Transform
    deformation: Deformation | None = None
    unguided: Transform | None = None
    """The pose that guide pairs steer from. None stands for the automatic one, which follows the contours."""

    def transform(self, *, elastic: bool) -> Transform:
        return self.deformation.after(self.pose) if elastic and self.deformation else self.pose


@dataclass(frozen=True)
class FindPose(Job[Alignment]):
    """Afresh: only its quarter turns are taken from `current`."""

    scans: Path
    current: Transform
    guide: PointPairs
    metric: MetricName
    optimizer: OptimizerName


@dataclass(frozen=True)
class RefinePose(Job[Alignment]):
    scans: Path
    current: Transform
    guide: PointPairs


@dataclass(frozen=True)
class SteerPose(Job[Alignment]):
    scans: Path
    current: Transform
    unguided: Transform | None
    guide: PointPairs


@dataclass(frozen=True)
class AssessPoses(Job[list[tuple[PoseAssessment, Array]]]):
    """Each answer comes with the targets' margins."""

    scans: Path
    shown: list[Transform]
    guide: PointPairs
    landmarks: PointPairs
    targets_mr: Array


@dataclass(frozen=True)
class FindSurface(Job[Array]):
    """The MR points that errors are measured at."""

    scans: Path


@dataclass(frozen=True)
class FindMrGland(Job[Volume]):
    """Whatever contour was given."""

    scans: Path


@dataclass(frozen=True)
class OutlineUltrasound(Job[Volume]):
    """The gland's mask, drawn to any points on its capsule."""

    scans: Path
    current: Transform
    capsule_lps: Array | None = None


@dataclass(frozen=True)
class WriteDemo(Job[FusionPhantom]):
    folder: Path
