"""Jobs of the MRTRUSRegistration module."""

from functools import lru_cache
from pathlib import Path

from prosregnet.geometry.affine import Array
from prosregnet.phantoms.fusion import FusionPhantom, write_fusion_phantom
from prosregnet.progress import Progress, portion
from prosregnet.trus.assessment import assess
from prosregnet.trus.estimate import Estimate
from prosregnet.trus.networks import load_networks
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.registration import register_pair
from prosregnet.trus.scans import Scans
from prosregnet.worker.jobs import handles
from prosregnet.worker.messages import trus as messages


@handles(messages.FindPose)
def find_pose(job: messages.FindPose, progress: Progress) -> Array:
    progress(0, "Finding the gland")
    return register_pair(_pair(job.scans), job.initial, job.metric, job.optimizer, progress=portion(progress, 0.3, 1))


@handles(messages.ScorePoses)
def score_poses(job: messages.ScorePoses, progress: Progress) -> list[Estimate]:
    return [assess(_pair(job.scans), pose) for pose in job.poses]


@handles(messages.FindSurface)
def find_surface(job: messages.FindSurface, progress: Progress) -> Array:
    return _pair(job.scans).surface_mr


@handles(messages.WriteDemo)
def write_demo(job: messages.WriteDemo, progress: Progress) -> FusionPhantom:
    return write_fusion_phantom(job.folder)


@lru_cache(maxsize=1)
def _pair(scans: Path) -> ScanPair:
    return ScanPair(Scans.load(scans), load_networks(None, "auto"))
