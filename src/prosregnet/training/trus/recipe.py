"""Training the MR to ultrasound networks."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from prosregnet.errors import InputError
from prosregnet.io.files import staged_file
from prosregnet.networks.storage import save_weights
from prosregnet.networks.trus.gland_fields import GlandFieldNet
from prosregnet.networks.trus.reversal import ReversalNet, reversed_copies
from prosregnet.networks.trus.tre_regressor import TreRegressor
from prosregnet.progress import Progress, portion, silent
from prosregnet.training.loop import cosine_decay, fit
from prosregnet.training.muon import Muon
from prosregnet.training.options import Settings, TrainingOptions
from prosregnet.training.trus.augmentation import field_view, overlaid_view, sweep_view
from prosregnet.training.trus.calibration import calibrated, read_blind, with_overlay_share
from prosregnet.training.trus.cases import TrainingPair, find_pairs, held_out_fold, read_pairs, usual_blur_mm
from prosregnet.training.trus.descent import PATCHES_PER_PAIR, fit_pose_regressors, fit_size_regressor
from prosregnet.trus.networks import (
    CALIBRATION_FILE,
    FIELD_WEIGHTS,
    FOLDS,
    POSE_WEIGHTS,
    REGRESSOR_WEIGHTS,
    SIZE_WEIGHTS,
    TRUS_NETWORKS,
    load_networks,
    placed,
)
from prosregnet.trus.working.sampling import as_tensor, volume_device

_UPRIGHT_VIEWS = 7


class TrusSettings(Settings):
    steps_per_epoch: PositiveInt = 100
    trus_epochs: PositiveInt = 24
    mr_epochs: PositiveInt = 9
    reversal_epochs: PositiveInt = 12
    cnn_epochs: PositiveInt = 100
    patches_per_pair: PositiveInt = PATCHES_PER_PAIR
    learning_rate: PositiveFloat = 0.008
    blur_mm: NonNegativeFloat | None = None
    """What every scan is blurred to. By default, that of the training scans."""
    only: str = ""
    """Names of networks, with commas. Several such runs can share a folder; a last, full one writes the weights."""


class _Recipe(NamedTuple):
    seed: int
    build: Callable[[], nn.Module]
    loss: Callable[..., Tensor]
    epochs: int
    pairs: list[TrainingPair]


def train(options: TrainingOptions, progress: Progress = silent) -> None:
    """Train the gland field networks, the reversal network, the two-channel network and the pose regressors.

    Then measure how to weigh them, which `only=calibration` does again for the weights that `out` already holds.
    """
    settings = options.settings(TrusSettings)
    folders = find_pairs(options.data)
    blur_mm = usual_blur_mm(folders) if settings.blur_mm is None else settings.blur_mm
    pairs = read_pairs(folders, blur_mm, volume_device(options.device))
    recipes = _recipes(pairs, settings)
    known = [*recipes, "pose", "calibration"]
    names = settings.only.split(",") if settings.only else known
    if not set(names) <= set(known):
        raise InputError(f"--set only={settings.only} names an unknown network. Choose from {','.join(known)}.")
    networks = nn.ModuleDict()
    for place, name in enumerate(names):
        share = portion(progress, place / len(names), (place + 1) / len(names))
        if name == "pose":  # solved in one step, so it has no checkpoint
            regressors = fit_pose_regressors(pairs, options.seed, settings.patches_per_pair, share)
            save_weights(regressors, options.out / POSE_WEIGHTS)
        elif name in recipes:
            networks[name] = _train_one(
                name, recipes[name], settings.model_copy(update={"blur_mm": blur_mm}), options, share
            )
    if not settings.only:
        save_weights(networks.pop("cnn"), options.out / REGRESSOR_WEIGHTS)
        save_weights(networks, options.out / FIELD_WEIGHTS)
    if "calibration" in names:
        _calibrate(pairs, blur_mm, settings, options, portion(progress, 1 - 1 / len(names), 1))


def _recipes(pairs: list[TrainingPair], settings: TrusSettings) -> dict[str, _Recipe]:
    folds = held_out_fold([pair.folder for pair in pairs])
    if len(set(folds)) < FOLDS:
        raise InputError(f"There are fewer than {FOLDS} patients. Add more: training holds some out in turn.")
    recipes = {}
    for fold, name in enumerate(TRUS_NETWORKS):
        seen = [pair for pair, held_out in zip(pairs, folds, strict=True) if held_out != fold]
        recipes[name] = _Recipe(fold, GlandFieldNet, partial(_field_loss, of_mr=False), settings.trus_epochs, seen)
    recipes["mr"] = _Recipe(FOLDS, GlandFieldNet, partial(_field_loss, of_mr=True), settings.mr_epochs, pairs)
    recipes["cnn"] = _Recipe(FOLDS + 1, TreRegressor, _regression_loss, settings.cnn_epochs, pairs)
    seen = recipes[TRUS_NETWORKS[0]].pairs  # the other patients set its threshold
    recipes["reversal"] = _Recipe(FOLDS + 2, ReversalNet, _reversal_loss, settings.reversal_epochs, seen)
    return recipes


def _train_one(
    name: str, recipe: _Recipe, settings: TrusSettings, options: TrainingOptions, progress: Progress
) -> nn.Module:
    seed, device = 100 * options.seed + recipe.seed, volume_device(options.device)
    torch.manual_seed(seed)
    network = placed(recipe.build(), device)
    fit(
        network,
        Muon(network, weight_decay=0.1),
        partial(recipe.loss, network, recipe.pairs),
        epochs=recipe.epochs,
        steps_per_epoch=settings.steps_per_epoch,
        learning_rate=cosine_decay(settings.learning_rate, recipe.epochs),
        checkpoint=options.out / f"{name}.checkpoint",
        identity={
            "recipe": [recipe.epochs, settings.steps_per_epoch, settings.learning_rate, settings.blur_mm],
            "pairs": [pair.folder.name for pair in recipe.pairs],
        },
        seed=seed,
        progress=progress,
    )
    return network


def _calibrate(
    pairs: list[TrainingPair], blur_mm: float, settings: TrusSettings, options: TrainingOptions, progress: Progress
) -> None:
    save_weights(fit_size_regressor(pairs, settings.patches_per_pair), options.out / SIZE_WEIGHTS)
    load_networks.cache_clear()
    networks = load_networks(options.out, volume_device(options.device).type)
    start = networks.calibration.model_copy(update={"blur_mm": blur_mm})
    blind = read_blind(pairs, replace(networks, calibration=start), settings.patches_per_pair, progress)
    with staged_file(options.out / CALIBRATION_FILE) as staging:
        staging.write_text(with_overlay_share(blind, calibrated(blind, start)).model_dump_json() + "\n")
    load_networks.cache_clear()


def _field_loss(network: nn.Module, pairs: list[TrainingPair], rng: np.random.Generator, *, of_mr: bool) -> Tensor:
    upright = [True] * _UPRIGHT_VIEWS + [False]
    views = [field_view(pairs[rng.integers(len(pairs))], rng, of_mr=of_mr, upright=each) for each in upright]
    cubes, expected_mm, distance_mm, position_mm = (torch.stack(part) for part in zip(*views, strict=True))
    fields, is_upright = network(cubes, expected_mm), as_tensor(upright, cubes.device)
    near_surface = (torch.exp(-0.5 * (distance_mm / 8) ** 2) + 0.02) * is_upright[:, None, None, None]
    in_gland = torch.sigmoid((6 - distance_mm) / 2) * is_upright[:, None, None, None]
    distance_error = functional.smooth_l1_loss(fields.distance_mm, distance_mm, reduction="none")
    position_error = (fields.position_mm - position_mm).norm(dim=-1)
    loss: Tensor = (
        (near_surface * distance_error).sum() / near_surface.sum()
        + 0.5 * (in_gland * position_error).sum() / in_gland.sum()
        + functional.binary_cross_entropy_with_logits(fields.upright_logit, is_upright)
    )
    return loss


def _reversal_loss(network: nn.Module, pairs: list[TrainingPair], rng: np.random.Generator) -> Tensor:
    copies = [reversed_copies(sweep_view(pairs[index], rng)) for index in rng.integers(len(pairs), size=6)]
    cubes, swapped = (torch.cat(part) for part in zip(*copies, strict=True))
    return functional.binary_cross_entropy_with_logits(network(cubes), swapped)


def _regression_loss(network: nn.Module, pairs: list[TrainingPair], rng: np.random.Generator) -> Tensor:
    cubes, errors_mm = zip(
        *(overlaid_view(pairs[index], rng) for index in rng.integers(len(pairs), size=16)), strict=True
    )
    return functional.mse_loss(network(torch.stack(cubes)), as_tensor(errors_mm, cubes[0].device))
