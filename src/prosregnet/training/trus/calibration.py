"""Measuring how to weigh the networks, on pairs that each is shown for the first time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import brentq
from scipy.spatial.transform import Rotation

from prosregnet.geometry.affine import Array
from prosregnet.geometry.transform import Transform
from prosregnet.io.tables.landmark_pairs import read_landmark_pairs
from prosregnet.io.volumes.volume import read_volume
from prosregnet.progress import Progress, silent
from prosregnet.training.trus.cases import TrainingPair, held_out_fold
from prosregnet.training.trus.descent import fit_regressor, fit_size_regressor, trus_examples
from prosregnet.trus.belief import Belief
from prosregnet.trus.calibration import ByContour, Calibration, SizeMatch, VoteShares
from prosregnet.trus.deformation import MIRRORED_WEIGHTS, WEIGHTS, weight_covariance
from prosregnet.trus.finding.votes import overlay_step
from prosregnet.trus.networks import FOLDS, Networks
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.pose import NO_PAIRS, PointPairs, surface_error_mm
from prosregnet.trus.scans import Scans

LANDMARKS_FILE = "landmarks.csv"
# The two-channel network has seen every pair, so it looks better on them than it is. It counts as one vote in four.
MAX_OVERLAY_SHARE = 0.25
# How far the pairs are expected to move a vote's share from an even one.
_SHARE_SPREAD = 0.15
_EVEN_CENTRE_SHARES, _EVEN_TURN_SHARES = np.array([0.15, 0.35]), np.array([0.3, 0.3])
_LEAST_SPREAD = 0.3
_LEAST_SIZE_SCATTER = 0.03
# Odds of about ten to one on two patients. New sound pairs pass a lower limit far more often than the fitted ones do.
_LEAST_SIZE_LIMIT = 4.5
_LANDMARKS_NEEDED = 20
# Margins must hold nine landmarks in ten of new patients too, so they hold more of these: this many standard errors.
_MARGIN_CAUTION = 1.28
_NO_MIRROR_BIAS = np.array([0, 1, 1, 1, 0, 0])


@dataclass(frozen=True)
class BlindPair:
    """A training pair, read by a U-Net and regressors that never saw its patient."""

    from_image: ScanPair
    with_contour: ScanPair
    reference: Transform
    landmarks: PointPairs
    fold: int
    folder: Path


def read_blind(
    pairs: list[TrainingPair], networks: Networks, patches_per_pair: int, progress: Progress = silent
) -> list[BlindPair]:
    folds, blind = held_out_fold([pair.folder for pair in pairs]), []
    for fold in range(FOLDS):
        progress(fold / FOLDS, f"calibration: fold {fold + 1} of {FOLDS}")
        seen = [pair for pair, held_out in zip(pairs, folds, strict=True) if held_out != fold]
        examples = partial(trus_examples, count=patches_per_pair, rng=np.random.default_rng(0))
        pose, size = fit_regressor(seen, examples), fit_size_regressor(seen, patches_per_pair)
        own = replace(networks, trus=(networks.trus[fold],), trus_pose=pose, trus_size=size)
        blind += [_read(pair, own, fold) for pair, held_out in zip(pairs, folds, strict=True) if held_out == fold]
    return blind


def calibrated(pairs: Sequence[BlindPair], start: Calibration) -> Calibration:
    """`start` gives the blur, and whatever the pairs have too few landmarks to show."""
    images = [pair.from_image for pair in pairs]
    mr_ml, trus_ml = np.array([(each.mr_gland.volume_ml, each.trus_gland.volume_ml) for each in _contoured(pairs)]).T  # type: ignore[union-attr]
    # Drawn towards no slope, for glands that are all of a size.
    log_ratio, power = _ridge(
        np.column_stack([np.ones(len(pairs)), np.log(mr_ml / 50)]), np.log(trus_ml / mr_ml) / 3, np.zeros(2), 0.1
    )
    found = start.model_copy(
        update={
            "fan_mm": np.median([each.fan_mm for each in images], axis=0),
            "width_ratio": (float(np.exp(log_ratio)), float(power)),
            "votes": _vote_shares(pairs),
            "pair_noise_mm": _pair_noise_mm(pairs, start.pair_noise_mm),
        }
    )
    found = found.model_copy(update={"pressure": _pressure(pairs, found.pair_noise_mm)})
    readings = {"from_image": images, "with_contour": _contoured(pairs)}
    # The beliefs' widths depend on how well the sizes match, so that is fitted first.
    matched = {
        name: getattr(start, name).model_copy(update={"size_match": _size_match(each)})
        for name, each in readings.items()
    }
    found = found.model_copy(update=matched)
    return found.model_copy(
        update={name: _by_contour(pairs, readings[name], found, matched[name]) for name in readings}
    )


def with_overlay_share(pairs: Sequence[BlindPair], calibration: Calibration) -> Calibration:
    """Gives the two-channel network a say as far as it helps on these pairs, within `MAX_OVERLAY_SHARE`."""
    asked, needed = [], []
    for pair in pairs:
        pair.from_image.calibrate(calibration)
        belief = pair.from_image.belief()
        in_mm = np.repeat([1, belief.gland.radius_mm], 3)
        asked += list(overlay_step(belief, pair.from_image.overlay_errors_mm) * in_mm)
        needed += list(belief.step_to(pair.reference) * in_mm)
    share = np.clip(np.dot(asked, needed) / (np.dot(asked, asked) + 1e-9), 0, MAX_OVERLAY_SHARE)
    return calibration.model_copy(update={"votes": calibration.votes.model_copy(update={"overlay": float(share)})})


def _contoured(pairs: Sequence[BlindPair]) -> list[ScanPair]:
    return [pair.with_contour for pair in pairs]


def _read(pair: TrainingPair, networks: Networks, fold: int) -> BlindPair:
    scans = Scans(*(read_volume(pair.folder / f"{name}.nii.gz") for name in ("mr", "trus", "mr_gland", "trus_gland")))
    with_contour = ScanPair(scans, networks)
    from_image = with_contour.with_trus_gland(None)
    return BlindPair(from_image, with_contour, Transform(pair.mr_to_trus), _landmarks(pair.folder), fold, pair.folder)


def _landmarks(folder: Path) -> PointPairs:
    return PointPairs(*read_landmark_pairs(folder / LANDMARKS_FILE)) if (folder / LANDMARKS_FILE).exists() else NO_PAIRS


def _vote_shares(pairs: Sequence[BlindPair]) -> VoteShares:
    votes, truths = [pair.from_image.votes() for pair in pairs], []
    for pair, vote in zip(pairs, votes, strict=True):
        to_view = vote.axes.T @ (pair.reference.affine @ pair.from_image.gland.to_mr)[:3]
        truths.append([*to_view[:, 3], *Rotation.from_matrix(to_view[:, :3]).as_rotvec(degrees=True)])
    truth = np.array(truths)
    centres, turns = np.array([vote.centres_mm for vote in votes]), np.array([vote.turns_deg for vote in votes])
    usual_turn_deg = truth[:, 3:].mean(axis=0) * _NO_MIRROR_BIAS[3:]
    centre, turn = np.zeros((3, 3)), np.zeros((3, 2))
    for axis in range(3):
        regressed = centres[:, axis, 2]
        pulls, needed = centres[:, axis, :2] - regressed[:, None], truth[:, axis] - regressed
        centre[axis, :2] = _ridge(pulls - pulls.mean(axis=0), needed - needed.mean(), _EVEN_CENTRE_SHARES)
        turn[axis] = _ridge(
            turns[:, axis] - usual_turn_deg[axis], truth[:, 3 + axis] - usual_turn_deg[axis], _EVEN_TURN_SHARES
        )
    centre[:, 2] = 1 - centre.sum(axis=1)
    shares = VoteShares(
        centre=centre,
        centre_offset_mm=(truth[:, :3] - (centre * centres).sum(axis=2)).mean(axis=0) * _NO_MIRROR_BIAS[:3],
        usual_turn_deg=usual_turn_deg,
        turn=turn,
        spreads=np.ones(6),
        usual_discord_mm=_root_mean_square([vote.discord_mm for vote in votes]),
    )
    return shares.model_copy(update={"spreads": _root_mean_square(truth - [vote.joined(shares) for vote in votes])})


def _ridge(rows: Array, wanted: Array, expected: Array, spread: float = _SHARE_SPREAD) -> Array:
    found = expected
    for _ in range(5):  # the better they fit, the more the rows count
        pull = (np.mean((wanted - rows @ found) ** 2) + 1e-9) / spread**2
        found = np.linalg.solve(rows.T @ rows + pull * np.eye(len(found)), rows.T @ wanted + pull * expected)
    return found


def _root_mean_square(rows: Array | list[Array]) -> Array:
    return np.asarray(np.maximum(np.sqrt(np.mean(np.square(rows), axis=0)), _LEAST_SPREAD))


def _pair_noise_mm(pairs: Sequence[BlindPair], otherwise: Array) -> Array:
    misses_mm = []
    for pair in pairs:
        outward = pair.landmarks.mr_lps - pair.from_image.centre_mr
        outward /= np.linalg.norm(outward, axis=1, keepdims=True) + 1e-9
        miss = pair.reference.moving_to_fixed(pair.landmarks.trus_lps) - pair.landmarks.mr_lps
        misses_mm += list(
            np.column_stack(
                [(miss * outward).sum(axis=1), np.linalg.norm(np.cross(miss, outward), axis=1) / np.sqrt(2)]
            )
        )
    return _root_mean_square(misses_mm) if len(misses_mm) >= _LANDMARKS_NEEDED else otherwise


def _pressure(pairs: Sequence[BlindPair], pair_noise_mm: Array) -> Array:
    """The deformation that best explains every pair's contour and landmarks at its reference pose."""
    free = weight_covariance(np.zeros(WEIGHTS))
    precision = np.linalg.inv(free)
    certainty, pull = np.zeros_like(free), np.zeros(WEIGHTS)
    for pair in pairs:
        scans = pair.with_contour
        belief = Belief(
            scans.gland, pair.reference, np.zeros(WEIGHTS), block_diag(np.zeros((6, 6)), free), pair_noise_mm
        )
        belief = belief.with_contour(scans.trus_gland.distance_mm).steered(pair.landmarks, 1)  # type: ignore[union-attr]
        certainty += precision - precision @ belief.covariance[6:, 6:] @ precision
        pull += precision @ belief.weights
    # Each pair counts half as it is and half mirrored, so that no side is favoured.
    certainty = (certainty + certainty * np.outer(MIRRORED_WEIGHTS, MIRRORED_WEIGHTS)) / 2
    return np.linalg.solve(certainty + precision, pull * (1 + MIRRORED_WEIGHTS) / 2)


def _by_contour(
    pairs: Sequence[BlindPair], readings: list[ScanPair], calibration: Calibration, start: ByContour
) -> ByContour:
    for each in readings:
        each.calibrate(calibration)
    beliefs = [each.belief() for each in readings]
    true_mm = [
        surface_error_mm(belief.pose.affine, pair.reference.affine, belief.gland.error_points_mr)
        for belief, pair in zip(beliefs, pairs, strict=True)
    ]
    widening = float(np.mean(true_mm) / np.mean([each.surface_error_mm(each.pose)[0] for each in beliefs]))
    marked = [
        (belief.widened(widening), pair.landmarks)
        for belief, pair in zip(beliefs, pairs, strict=True)
        if pair.landmarks
    ]

    held = min(0.9 + _MARGIN_CAUTION * np.sqrt(0.9 * 0.1 / max(len(marked), 1)), 1)

    def excess(scale: float) -> float:
        shares = [
            marks.misses_mm(each.pose) / each.margins_mm(each.pose, marks.mr_lps, scale) for each, marks in marked
        ]
        return float(np.quantile(np.concatenate(shares), held)) - 1

    enough = sum(len(marks) for _, marks in marked) >= _LANDMARKS_NEEDED
    return ByContour(
        size_match=start.size_match,
        error_scale=widening * start.error_scale,
        margin_scale=_zero_of(excess) if enough else start.margin_scale,
    )


def _zero_of(falling: Callable[[float], float], low: float = 0.3, high: float = 10.0) -> float:
    if falling(low) <= 0 or falling(high) >= 0:
        return low if falling(low) <= 0 else high
    return float(brentq(falling, low, high, xtol=0.01))


def _size_match(readings: list[ScanPair]) -> SizeMatch:
    mr_sizes, trus_sizes = np.stack([each.gland_sizes() for each in readings], axis=1)
    rows, least = np.column_stack([trus_sizes, np.ones(len(trus_sizes))]), _LEAST_SIZE_SCATTER**2 * np.eye(3)
    slopes = np.linalg.solve(rows.T @ rows + block_diag(50 * least, 0), rows.T @ mr_sizes)
    match = SizeMatch(
        slopes=slopes,
        scatter=np.cov((mr_sizes - rows @ slopes).T) + least,
        usual_sizes=mr_sizes.mean(axis=0),
        usual_scatter=np.cov(mr_sizes.T) + least,
        limit=_LEAST_SIZE_LIMIT,
    )
    usual = float(np.quantile(list(map(match.mismatch, mr_sizes, trus_sizes)), 0.98))
    return match.model_copy(update={"limit": max(usual, _LEAST_SIZE_LIMIT)})
