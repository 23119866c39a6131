"""A seeded training loop that resumes where it stopped."""

import copy
import csv
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from prosregnet.errors import InputError
from prosregnet.progress import Progress, silent


def fit(
    network: torch.nn.Module,
    optimizer: torch.optim.Optimizer,
    batch_loss: Callable[[np.random.Generator], torch.Tensor],
    *,
    epochs: int,
    steps_per_epoch: int,
    learning_rate: Callable[[float], float],
    checkpoint: Path,
    identity: dict[str, Any],
    seed: int = 0,
    held_out_loss: Callable[[], float] | None = None,
    progress: Progress = silent,
) -> None:
    """Train `network` in place and leave it in evaluation mode.

    `batch_loss` draws a batch from the generator it is given. `learning_rate` takes the epochs done, fractions
    included. With `held_out_loss`, the best epoch's weights are kept, and otherwise the last. A checkpoint is
    written each epoch with a CSV of the losses beside it, and is resumed only by a run of the same `identity`.
    """
    state: dict[str, Any] = {"identity": identity | {"seed": seed}, "history": [], "lowest": math.inf, "best": None}
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        if saved["identity"] != state["identity"]:
            raise InputError(f"{checkpoint} is from a run with other settings or data. Choose another --out.")
        state = saved
        network.load_state_dict(state["network"])
        optimizer.load_state_dict(state["optimizer"])

    for epoch in range(len(state["history"]), epochs):
        # Seeding each epoch afresh makes a resumed run equal an unbroken one.
        generator = np.random.default_rng([seed, epoch])
        torch.manual_seed(int(generator.integers(2**31)))
        network.train()
        total = 0.0
        for step in range(steps_per_epoch):
            done = epoch + step / steps_per_epoch
            for group in optimizer.param_groups:
                group["lr"] = learning_rate(done)
            optimizer.zero_grad()
            loss = batch_loss(generator)
            loss.backward()
            optimizer.step()
            total += loss.item()
            progress(done / epochs, f"{checkpoint.stem}: epoch {epoch + 1} of {epochs}, loss {total / (step + 1):.4g}")

        network.eval()
        with torch.no_grad():
            held_out = held_out_loss() if held_out_loss else math.nan
        if held_out < state["lowest"]:
            state |= {"lowest": held_out, "best": copy.deepcopy(network.state_dict())}
        state["history"].append([epoch + 1, total / steps_per_epoch, held_out])
        _save(state | {"network": network.state_dict(), "optimizer": optimizer.state_dict()}, checkpoint)

    if state["best"] is not None:
        network.load_state_dict(state["best"])
    network.eval()


def cosine_decay(peak: float, epochs: int) -> Callable[[float], float]:
    """A rate that warms up over the first 3% of training and then falls to zero."""
    return lambda done: peak * min(1.0, 0.01 + done / (0.03 * epochs)) * (1 + math.cos(math.pi * done / epochs)) / 2


def _save(state: dict[str, Any], checkpoint: Path) -> None:
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    partial = checkpoint.with_suffix(".partial")
    torch.save(state, partial)
    partial.replace(checkpoint)
    with checkpoint.with_suffix(".csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([["epoch", "training_loss", "held_out_loss"], *state["history"]])
