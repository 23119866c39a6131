"""Fitting the pose and size regressors, by ridge regression on patches that miss the gland by a known step."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from prosregnet.geometry.affine import Array
from prosregnet.networks.trus.pose_regressor import BALL_DISTANCE, FEATURES, PATCH_POINTS, PoseRegressor, patch_features
from prosregnet.progress import Progress, portion, silent
from prosregnet.training.trus.cases import LabelledScan, TrainingPair
from prosregnet.trus.finding.descent import RADIUS_PER_SIZE
from prosregnet.trus.working.resolution import WORKING_SPACING_MM
from prosregnet.trus.working.sampling import as_tensor

Examples = tuple[Tensor, Tensor]
"""The features of random patches, and the step from each to the true pose."""

PATCHES_PER_PAIR = 80
_RIDGE = 0.02
_TRUS_MISS_MM = (2.0, 2.0, 3.0)
_MR_MISS_MM = (3.0, 3.5, 3.5)
_TILT_DEG = (4.0, 3.0, 4.0)
_MIRRORED_STEP = (-1, 1, 1, 1, -1, -1)


def fit_pose_regressors(
    pairs: list[TrainingPair], seed: int = 0, patches_per_pair: int = PATCHES_PER_PAIR, progress: Progress = silent
) -> nn.ModuleDict:
    regressors = nn.ModuleDict()
    for place, (name, draw) in enumerate((("trus", trus_examples), ("mr", mr_examples))):
        batch = partial(draw, count=patches_per_pair, rng=np.random.default_rng(seed))
        regressors[name] = fit_regressor(pairs, batch, portion(progress, place / 2, (place + 1) / 2))
    return regressors


def fit_regressor(
    pairs: list[TrainingPair], examples: Callable[[TrainingPair], Examples], progress: Progress = silent
) -> PoseRegressor:
    # Sums over the pairs keep the memory the same however many there are.
    device = pairs[0].mr.intensity.device
    products, mean_features = torch.zeros(FEATURES, FEATURES, device=device), torch.zeros(FEATURES, device=device)
    targets = mean_step = torch.zeros((), device=device)
    for place, pair in enumerate(pairs):
        progress(place / len(pairs), f"pose: pair {place + 1} of {len(pairs)}")
        features, steps = examples(pair)
        share = 1 / (len(features) * len(pairs))
        products.addmm_(features.T, features, alpha=share)
        targets = targets + share * (features.T @ steps)
        mean_features += share * features.sum(dim=0)
        mean_step = mean_step + share * steps.sum(dim=0)
    products.addr_(mean_features, mean_features, alpha=-1).diagonal().add_(_RIDGE)
    weights = torch.cholesky_solve(targets - mean_features.outer(mean_step), torch.linalg.cholesky(products))
    regressor = PoseRegressor(len(mean_step)).to(device)
    regressor.step.load_state_dict({"weight": weights.T, "bias": mean_step - mean_features @ weights})
    return regressor.eval().requires_grad_(False)


def fit_size_regressor(pairs: list[TrainingPair], patches_per_pair: int) -> PoseRegressor:
    return fit_regressor(pairs, partial(size_examples, count=patches_per_pair, rng=np.random.default_rng(0)))


def trus_examples(pair: TrainingPair, count: int, rng: np.random.Generator) -> Examples:
    miss_mm = rng.normal(0, _TRUS_MISS_MM, (count, 3))
    trus_tilt, mr_tilt = (Rotation.from_rotvec(rng.normal(0, _TILT_DEG, (count, 3)), degrees=True) for _ in range(2))
    size_mm = pair.radius_mm * np.exp(rng.normal(0, 0.04, (count, 1, 3)))
    points_trus = _patch_points(pair.trus, trus_tilt.as_matrix() * size_mm, miss_mm)
    points_mr = _patch_points(pair.mr, mr_tilt.as_matrix() * size_mm, np.zeros((count, 3)))

    patches = _patches(pair.trus, points_trus, rng)
    gland = pair.mr.distance_mm(points_mr, "border") / pair.radius_mm

    true_turn = Rotation.from_matrix(pair.trus.grid.direction.T @ pair.mr_to_trus[:3, :3] @ pair.mr.grid.direction)
    shifts, turns = trus_tilt.inv().apply(-miss_mm) / size_mm[:, 0], trus_tilt.inv() * true_turn * mr_tilt
    return _with_mirror_images(patches, gland, pair.trus.tensor(np.hstack([shifts, turns.as_rotvec()])))


def mr_examples(pair: TrainingPair, count: int, rng: np.random.Generator) -> Examples:
    """For an MR with no contour, so the gland's shape is withheld and its size is known only roughly."""
    miss_mm = rng.normal(0, _MR_MISS_MM, (count, 3))
    tilt = Rotation.from_rotvec(rng.normal(0, _TILT_DEG, (count, 3)), degrees=True)
    size_mm = pair.radius_mm * np.exp(rng.normal(0, 0.06, (count, 1, 3)))
    patches = _patches(pair.mr, _patch_points(pair.mr, tilt.as_matrix() * size_mm, miss_mm), rng)
    steps = np.hstack([tilt.inv().apply(-miss_mm) / size_mm[:, 0], tilt.inv().as_rotvec()])
    return _with_mirror_images(patches, pair.mr.tensor(BALL_DISTANCE).expand_as(patches), pair.mr.tensor(steps))


def size_examples(pair: TrainingPair, count: int, rng: np.random.Generator) -> Examples:
    """Ultrasound patches that are too wide or too narrow for the MR's gland, by a known stretch along each axis."""
    stretches = rng.normal(0, 0.1, (count, 1)) + rng.normal(0, 0.06, (count, 3))
    tilt = Rotation.from_rotvec(rng.normal(0, _TILT_DEG, (count, 3)), degrees=True).as_matrix()
    linears = tilt * RADIUS_PER_SIZE * np.exp(pair.sizes + stretches)[:, None]
    patches = _patches(pair.trus, _patch_points(pair.trus, linears, rng.normal(0, _TRUS_MISS_MM, (count, 3))), rng)
    ball = pair.trus.tensor(BALL_DISTANCE).expand_as(patches)
    return _with_mirror_images(patches, ball, pair.trus.tensor(-stretches), (1, 1, 1))


def _with_mirror_images(
    patches: Tensor, gland: Tensor, steps: Tensor, signs: tuple[int, ...] = _MIRRORED_STEP
) -> Examples:
    features = [patch_features(patches, gland), patch_features(patches.flip(3), gland.flip(3))]
    return torch.cat(features), torch.cat([steps, steps * as_tensor(signs, steps.device)])


def _patch_points(scan: LabelledScan, linears: Array, offsets_mm: Array) -> Tensor:
    centres_lps, to_lps = scan.centre_lps + offsets_mm @ scan.grid.direction.T, scan.grid.direction @ linears
    points_lps = scan.tensor(centres_lps)[:, None] + scan.tensor(PATCH_POINTS).reshape(-1, 3) @ scan.tensor(to_lps).mT
    return points_lps.reshape(-1, *PATCH_POINTS.shape)


def _patches(scan: LabelledScan, points_lps: Tensor, rng: np.random.Generator) -> Tensor:
    patches = scan.intensity(points_lps, "border") * _margins(scan, points_lps, rng)
    return patches.pow(scan.tensor(np.exp(rng.normal(0, 0.2, (len(patches), 1, 1, 1)))))


def _margins(scan: LabelledScan, points_lps: Tensor, rng: np.random.Generator) -> Tensor:
    """For some patches, a fade to black near the scan's faces, as in a volume that was exported with a margin."""
    each = (len(points_lps), 1, 1, 1)
    to_grid_mm = scan.tensor(scan.grid.lps_to_index[:3] * WORKING_SPACING_MM)
    from_first_mm = points_lps @ to_grid_mm[:, :3].T + to_grid_mm[:, 3]
    to_last_mm = scan.tensor(np.subtract(scan.grid.size, 1) * WORKING_SPACING_MM) - from_first_mm
    before_mm, beyond_mm = scan.tensor(rng.uniform(-4, 8, (2, *each, 3)))
    inside_mm = torch.minimum(from_first_mm + before_mm, to_last_mm + beyond_mm)
    fade = torch.sigmoid(inside_mm / scan.tensor(rng.uniform(0.7, 2.4, (*each, 1)))).prod(dim=-1)
    return torch.lerp(torch.ones_like(fade), fade, scan.tensor(rng.random(each) < 0.5))
