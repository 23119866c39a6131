"""Training the MR to ultrasound networks."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from prosregnet.errors import InputError
from prosregnet.networks.gland_fields import GlandFieldNet
from prosregnet.networks.storage import save_weights
from prosregnet.networks.tre_regressor import TreRegressor
from prosregnet.progress import Progress, portion, silent
from prosregnet.training.loop import cosine_decay, fit
from prosregnet.training.muon import Muon
from prosregnet.training.options import Settings, TrainingOptions
from prosregnet.training.trus_augmentation import field_view, overlaid_view
from prosregnet.training.trus_cases import TrainingPair, read_pairs
from prosregnet.trus.networks import FIELD_WEIGHTS, FOLDS, REGRESSOR_WEIGHTS, placed
from prosregnet.trus.sampling import as_tensor, volume_device

_UPRIGHT_VIEWS = 7


class TrusSettings(Settings):
    steps_per_epoch: PositiveInt = 100
    trus_epochs: PositiveInt = 24
    mr_epochs: PositiveInt = 14
    cnn_epochs: PositiveInt = 16
    learning_rate: PositiveFloat = 0.008


def train(options: TrainingOptions, progress: Progress = silent) -> None:
    """Train the four ultrasound networks, the MR network and the two-channel network."""
    settings = options.settings(TrusSettings)
    device = volume_device(options.device)
    pairs = read_pairs(options.data)
    if len({pair.patient for pair in pairs}) < FOLDS:
        raise InputError(f"{options.data} holds fewer than {FOLDS} patients. Training holds a quarter out in turn.")

    def run(
        place: int,
        name: str,
        build: Callable[[], nn.Module],
        loss: Callable[..., Tensor],
        epochs: int,
        seen: list[TrainingPair],
    ) -> nn.Module:
        seed = options.seed * 100 + place
        torch.manual_seed(seed)
        network = placed(build(), device)
        recipe = [epochs, settings.steps_per_epoch, settings.learning_rate]
        fit(
            network,
            Muon(network, weight_decay=0.1),
            partial(loss, network, seen, device),
            epochs=epochs,
            steps_per_epoch=settings.steps_per_epoch,
            learning_rate=cosine_decay(settings.learning_rate, epochs),
            checkpoint=options.out / f"{name}.checkpoint",
            identity={"recipe": recipe, "pairs": [pair.folder.name for pair in seen]},
            seed=seed,
            progress=portion(progress, place / (FOLDS + 2), (place + 1) / (FOLDS + 2)),
        )
        return network

    trus_loss, mr_loss = partial(_field_loss, of_mr=False), partial(_field_loss, of_mr=True)
    networks = nn.ModuleDict()
    for fold in range(FOLDS):
        seen = split_by_patient(pairs, fold)[0]
        networks[f"trus{fold}"] = run(fold, f"trus{fold}", GlandFieldNet, trus_loss, settings.trus_epochs, seen)
    networks["mr"] = run(FOLDS, "mr", GlandFieldNet, mr_loss, settings.mr_epochs, pairs)
    save_weights(networks, options.out / FIELD_WEIGHTS)
    regressor = run(FOLDS + 1, "cnn", TreRegressor, _regression_loss, settings.cnn_epochs, pairs)
    save_weights(regressor, options.out / REGRESSOR_WEIGHTS)


def split_by_patient(pairs: list[TrainingPair], fold: int) -> tuple[list[TrainingPair], list[TrainingPair]]:
    """The pairs that a fold's network trains on, and those it never sees."""
    unseen = sorted({pair.patient for pair in pairs})[fold::FOLDS]
    return [pair for pair in pairs if pair.patient not in unseen], [pair for pair in pairs if pair.patient in unseen]


def _field_loss(
    network: nn.Module, pairs: list[TrainingPair], device: torch.device, rng: np.random.Generator, *, of_mr: bool
) -> Tensor:
    upright = [True] * _UPRIGHT_VIEWS + [False]
    views = [field_view(pairs[rng.integers(len(pairs))], rng, of_mr=of_mr, upright=each) for each in upright]
    cubes, expected_mm, distance_mm, position_mm = (torch.stack(part).to(device) for part in zip(*views, strict=True))
    fields, is_upright = network(cubes, expected_mm), as_tensor(upright, device)
    near_surface = (torch.exp(-0.5 * (distance_mm / 8) ** 2) + 0.02) * is_upright[:, None, None, None]
    in_gland = torch.sigmoid((6 - distance_mm) / 2) * is_upright[:, None, None, None]
    distance_error = functional.smooth_l1_loss(fields.distance_mm, distance_mm, reduction="none")
    position_error = (fields.position_mm - position_mm).norm(dim=-1)
    return (
        (near_surface * distance_error).sum() / near_surface.sum()
        + 0.5 * (in_gland * position_error).sum() / in_gland.sum()
        + functional.binary_cross_entropy_with_logits(fields.upright_logit, is_upright)
    )


def _regression_loss(
    network: nn.Module, pairs: list[TrainingPair], device: torch.device, rng: np.random.Generator
) -> Tensor:
    cubes, errors_mm = zip(
        *(overlaid_view(pairs[index], rng) for index in rng.integers(len(pairs), size=16)), strict=True
    )
    return functional.mse_loss(network(torch.stack(cubes).to(device)), as_tensor(errors_mm, device))
