"""`prosregnet train gland`."""

from pathlib import Path

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional

from prosregnet.networks.devices import choose_device
from prosregnet.networks.storage import save_weights
from prosregnet.progress import Progress, silent
from prosregnet.training.gland.batches import draw_batch
from prosregnet.training.gland.network import TrainableGlandNetwork
from prosregnet.training.gland.scans import read_scan, scan_folders
from prosregnet.training.loop import fit
from prosregnet.training.muon import Muon
from prosregnet.training.options import Settings, TrainingOptions

_SIDES = (80, 80, 80, 112)  # mostly small for speed, and at times large so that the edges tell nothing


class GlandSettings(Settings):
    epochs: PositiveInt = 48
    steps_per_epoch: PositiveInt = 100
    slices: PositiveInt = 36
    learning_rate: PositiveFloat = 0.006
    hold_out_every: NonNegativeInt = 7
    """Every so-manieth scan is left out, for setting thresholds; 0 trains on all."""
    bfloat16: bool = False
    """Faster on a processor that has it, and many times slower on any other."""


def held_out(folders: list[Path], every: int) -> list[Path]:
    return folders[every // 2 :: every] if every else []


def train(options: TrainingOptions, progress: Progress = silent) -> None:
    settings, device = options.settings(GlandSettings), choose_device(options.device)
    folders = scan_folders(options.data)
    left_out = held_out(folders, settings.hold_out_every)
    scans = [read_scan(folder) for folder in folders if folder not in left_out]
    torch.manual_seed(options.seed)
    network = TrainableGlandNetwork().to(device)

    def batch_loss(random: np.random.Generator) -> Tensor:
        batch = draw_batch(scans, settings.slices, int(random.choice(_SIDES)), random)
        layers, joined = (part.to(device) for part in batch)
        with torch.autocast(device, torch.bfloat16, enabled=settings.bfloat16):
            logits = network(layers[:, 0], joined)
        return _loss(logits, *layers[:, 1:].unbind(1))

    def learning_rate(done: float) -> float:
        share = done / settings.epochs
        return settings.learning_rate * min(1.0, 0.02 + done, (1 - share) / 0.7)

    fit(
        network,
        Muon(network, weight_decay=0.1),
        batch_loss,
        epochs=settings.epochs,
        steps_per_epoch=settings.steps_per_epoch,
        learning_rate=learning_rate,
        checkpoint=options.out / "gland.pt",
        identity=settings.model_dump(exclude={"epochs"}) | {"scans": [folder.name for folder in folders]},
        seed=options.seed,
        progress=progress,
    )
    save_weights(network, options.out / "gland.safetensors", {"held_out": [folder.name for folder in left_out]})


def _loss(logits: Tensor, gland: Tensor, peripheral: Tensor, known: Tensor) -> Tensor:
    found = logits[:, 0].sigmoid()
    overlap = (2 * (found * gland).sum() + 1) / (found.sum() + gland.sum() + 1)
    outline = 3 * functional.binary_cross_entropy_with_logits(logits[:, 0], gland) + 1 - overlap
    share = (peripheral / known.clamp(min=1e-3)).clamp(0, 1)
    zones = functional.binary_cross_entropy_with_logits(logits[:, 1], share, known, reduction="sum")
    return outline + 0.5 * zones / (known.sum() + 2000)
