"""Jobs of the MRTRUSRegistration module."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.io.volumes.volume import Volume
from prosregnet.phantoms.fusion import FusionPhantom, write_fusion_phantom
from prosregnet.progress import Progress, portion
from prosregnet.trus.assessment import assess, margins_mm
from prosregnet.trus.choices import MetricName
from prosregnet.trus.estimate import PoseAssessment
from prosregnet.trus.networks import load_networks
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.registration import refine_pose, register_pair, steer_from
from prosregnet.trus.scans import Scans
from prosregnet.worker.jobs import handles
from prosregnet.worker.messages import trus as messages

_latest: dict[Path, ScanPair] = {}


@handles(messages.FindPose)
def find_pose(job: messages.FindPose, progress: Progress) -> messages.Alignment:
    progress(0, "Finding the gland")
    pair = _pair(job.scans)
    start = pair.centred_pose(pair.upright_turn(job.current))
    pose = register_pair(pair, start, job.metric, job.optimizer, progress=portion(progress, 0.3, 1)).pose
    unguided = None if job.metric == MetricName.LEARNED else pose
    return steer_pose(messages.SteerPose(job.scans, pose, unguided, job.guide), progress)


@handles(messages.RefinePose)
def refine(job: messages.RefinePose, progress: Progress) -> messages.Alignment:
    belief = refine_pose(_pair(job.scans), job.current, job.guide)
    return messages.Alignment(belief.pose, belief.deformation, belief.pose)


@handles(messages.SteerPose)
def steer_pose(job: messages.SteerPose, progress: Progress) -> messages.Alignment:
    pair = _pair(job.scans)
    belief = steer_from(pair, job.unguided or register_pair(pair, job.current).pose, job.guide)
    return messages.Alignment(belief.pose, belief.deformation, job.unguided)


@handles(messages.AssessPoses)
def assess_poses(job: messages.AssessPoses, progress: Progress) -> list[tuple[PoseAssessment, Array]]:
    pair = _pair(job.scans)
    return [
        (assess(pair, each, job.guide, job.landmarks), margins_mm(pair, each, job.guide, job.targets_mr))
        for each in job.shown
    ]


@handles(messages.FindSurface)
def find_surface(job: messages.FindSurface, progress: Progress) -> Array:
    return _pair(job.scans).surface_mr


@handles(messages.FindMrGland)
def find_mr_gland(job: messages.FindMrGland, progress: Progress) -> Volume:
    mask = ScanPair(replace(_read(job.scans), mr_gland=None, trus_gland=None), load_networks()).mr_mask
    if mask is None or not mask.array.any():
        raise InputError("No prostate was found on the MR. Check that it is the T2, or draw the gland.")
    return mask


@handles(messages.OutlineUltrasound)
def outline_ultrasound(job: messages.OutlineUltrasound, progress: Progress) -> Volume:
    pair = _pair(job.scans)
    turn = pair.upright_turn(job.current)
    return pair.trus_mask(turn) if job.capsule_lps is None else pair.nudged_mask(job.capsule_lps, turn)


@handles(messages.WriteDemo)
def write_demo(job: messages.WriteDemo, progress: Progress) -> FusionPhantom:
    return write_fusion_phantom(job.folder)


def _pair(path: Path) -> ScanPair:
    if path not in _latest:
        scans, last = _read(path), next(iter(_latest.values()), None)
        if last and all(_same(getattr(scans, role), getattr(last.scans, role)) for role in ("mr", "trus", "mr_gland")):
            pair = last.with_trus_gland(scans.trus_gland)
        else:
            pair = ScanPair(scans, load_networks())
        _latest.clear()
        _latest[path] = pair
    return _latest[path]


def _read(path: Path) -> Scans:
    scans: Scans = pickle.loads(path.read_bytes())
    return scans


def _same(one: Volume | None, other: Volume | None) -> bool:
    if one is None or other is None:
        return one is other
    return one.patient == other.patient and one.grid.matches(other.grid) and np.array_equal(one.array, other.array)
