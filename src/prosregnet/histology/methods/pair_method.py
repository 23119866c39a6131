"""A method made of one network that sees both pictures at once."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from prosregnet.geometry.affine import Array
from prosregnet.histology.inputs.preparation import Pair, Square
from prosregnet.histology.methods.interface import SquareMap
from prosregnet.networks.devices import choose_device
from prosregnet.networks.histology.pair_network import PairNetwork
from prosregnet.networks.storage import SHIPPED_FOLDER, load_weights


def grey_and_mask(square: Square, side: int) -> Tensor:
    """One half of a network's input, shaped (2, side, side)."""
    layers = (square.masked @ np.full(3, 1 / 3, np.float32), square.mask)
    return torch.from_numpy(np.array([cv2.resize(each, (side, side), interpolation=cv2.INTER_AREA) for each in layers]))


class PairMethod:
    def __init__(self, name: str, build: Callable[..., PairNetwork], device: str, weights: Path | None) -> None:
        saved = load_weights((weights or SHIPPED_FOLDER) / f"{name}.safetensors")
        self._device = choose_device(device)
        self._network = build(**saved.settings["network"]).to(self._device).eval()
        self._network.load_state_dict(saved.tensors)
        shape = ", ".join(f"{key} {value}" for key, value in saved.settings["network"].items())
        self.model = f"{name} ({shape}), {'custom' if weights else 'shipped'} weights"

    @torch.inference_mode()
    def estimate(self, pairs: Sequence[Pair]) -> list[SquareMap]:
        side = self._network.side
        batch = [torch.cat([grey_and_mask(pair.mri, side), grey_and_mask(pair.section, side)]) for pair in pairs]
        warps = self._network(torch.stack(batch).to(self._device)).cpu()
        return [SquareMap(partial(self._mapped, warp)) for warp in warps]

    def _mapped(self, warp: Tensor, points: Array) -> Array:
        return self._network.places(warp[None], torch.from_numpy(points).float())[0].double().numpy()
