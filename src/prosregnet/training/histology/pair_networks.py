"""Unsupervised training of a network that sees both pictures, on same-modality pairs made afresh for each batch."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional

from prosregnet.geometry.square import GLAND_HALF_WIDTH
from prosregnet.histology.inputs.preparation import Square
from prosregnet.histology.methods.pair_method import grey_and_mask
from prosregnet.networks.devices import choose_device
from prosregnet.networks.histology.pair_network import PairNetwork
from prosregnet.networks.histology.warps import affine_map, resample, spline_basis, square_points
from prosregnet.networks.storage import save_weights
from prosregnet.progress import Progress, portion
from prosregnet.training.histology.sections import read_squares
from prosregnet.training.histology.synthetic import WarpRanges, random_affines, random_controls, restyle
from prosregnet.training.loop import cosine_decay, fit
from prosregnet.training.muon import Muon
from prosregnet.training.options import TrainingOptions

_LOSS_SIDE = 48
_WARP_GRIDS = (3, 6)


class PairSettings(WarpRanges):
    smoothness: NonNegativeFloat
    """The weight of the network's roughness penalty."""
    epochs: PositiveInt = 10
    steps_per_epoch: PositiveInt = 100
    batch_size: int = Field(16, ge=2)
    learning_rate: PositiveFloat = 0.003
    styles: PositiveInt = 4
    """How many looks each picture is shown in, its own included."""


class SyntheticPairs:
    """Two warps of one picture, each in a look of its own and centred on its box as real squares are."""

    def __init__(self, squares: Sequence[Square], side: int, settings: PairSettings, seed: int) -> None:
        self._ranges, self._side = settings, side
        generator = np.random.default_rng(seed)
        shown, plain = [], []
        for square in squares:
            layers = grey_and_mask(square, side)
            grey, mask = layers.split(1)
            looks = [grey, *(restyle(grey, mask, generator).mean(0, keepdim=True) for _ in range(1, settings.styles))]
            shown.append((255 * torch.cat([mask, *looks])).round().byte())
            plain.append(functional.adaptive_avg_pool2d(layers, _LOSS_SIDE))
        self._shown, self._plain = torch.stack(shown), torch.stack(plain)
        self._bases = {grid: spline_basis(square_points(_LOSS_SIDE), grid) for grid in _WARP_GRIDS}

    def draw(self, pictures: np.ndarray, generator: np.random.Generator) -> tuple[Tensor, Tensor, Tensor]:
        """The network's input, then the fixed and the moving picture that the loss compares."""
        mirror = torch.from_numpy(np.where(generator.random((len(pictures), 1, 1)) < 0.5, (-1, 1), (1, 1))).float()
        (fixed_input, fixed), (moving_input, moving) = (self._view(pictures, mirror, generator) for _ in range(2))
        return torch.cat([fixed_input, moving_input], dim=1), fixed, moving

    def _view(self, pictures: np.ndarray, mirror: Tensor, generator: np.random.Generator) -> tuple[Tensor, Tensor]:
        count, plain, points = len(pictures), self._plain[pictures], square_points(_LOSS_SIDE)
        # Each view takes half of a range, so that a pair spans all of it.
        affines = random_affines(generator, count, self._ranges, 0.5)
        controls = {grid: random_controls(generator, count, grid, self._ranges, 0.5) for grid in _WARP_GRIDS}
        bent = points + sum(basis @ controls[grid] - points for grid, basis in self._bases.items())
        places = affine_map(affines, bent)
        places = _boxed(places, resample(plain[:, 1:], places * mirror)[:, 0]) * mirror

        looks = generator.integers(1, self._shown.shape[1], count)
        shown = self._shown[pictures[:, None], np.column_stack([looks, np.zeros_like(looks)])] / 255
        fine = functional.interpolate(_as_picture(places), self._side, mode="bilinear")
        # T2 is mostly dark; lifting it off the black ground makes its outline count as much as a section's.
        lifted = resample(plain.mean(dim=1, keepdim=True), places)
        return resample(shown, fine.flatten(2).mT), lifted


def _as_picture(places: Tensor) -> Tensor:
    picture: Tensor = places.mT.unflatten(2, (_LOSS_SIDE, _LOSS_SIDE))
    return picture


def _boxed(places: Tensor, masks: Tensor) -> Tensor:
    """Scale and shift each view so that its mask's box is the standard one."""
    half = _LOSS_SIDE // 2
    profiles = torch.stack([masks.amax(dim=1), masks.amax(dim=2)], dim=1)
    low, high = -profiles[..., :half].mean(dim=2), profiles[..., half:].mean(dim=2)
    in_view = square_points(_LOSS_SIDE) * ((high - low) / 2 / GLAND_HALF_WIDTH)[:, None] + ((low + high) / 2)[:, None]
    shifts = _as_picture(places - square_points(_LOSS_SIDE))
    sampled = functional.grid_sample(shifts, in_view[:, None], padding_mode="border", align_corners=False)
    return in_view + sampled[:, :, 0].mT


def train_pair_network(
    name: str,
    build: Callable[..., PairNetwork],
    shape: dict[str, Any],
    settings: PairSettings,
    options: TrainingOptions,
    progress: Progress,
) -> None:
    """Train `build(**shape)`, and write its weights as `name`."""
    device = choose_device(options.device)
    progress(0, "Reading the training data")
    examples = read_squares(options.data)
    held_out_patients = sorted({each.patient for each in examples})[::10]
    held_out = np.array([each.patient in held_out_patients for each in examples])
    data_checksum = hashlib.sha256(b"".join(each.square.mask.tobytes() for each in examples)).hexdigest()

    torch.manual_seed(options.seed)
    network = build(**shape).to(device)
    pairs = SyntheticPairs([each.square for each in examples], network.side, settings, options.seed)
    points = square_points(_LOSS_SIDE).to(device)

    def loss_on(chosen: np.ndarray, generator: np.random.Generator) -> Tensor:
        pictures = generator.choice(np.flatnonzero(chosen), settings.batch_size)
        shown, fixed, moving = (each.to(device) for each in pairs.draw(pictures, generator))
        warps = network(shown)
        differences = resample(moving, network.places(warps, points)) - fixed
        # In units of each picture's variance, so that a penalty's weight means the same for dark and bright ones.
        difference = (differences.square() / fixed.var(dim=(2, 3), keepdim=True)).mean()
        return difference + settings.smoothness * network.roughness(warps)

    fit(
        network,
        Muon(network, weight_decay=0.01),
        lambda generator: loss_on(~held_out, generator),
        epochs=settings.epochs,
        steps_per_epoch=settings.steps_per_epoch,
        learning_rate=cosine_decay(settings.learning_rate, settings.epochs),
        checkpoint=options.out / f"{name}.pt",
        identity=settings.model_dump() | {"data": data_checksum},
        seed=options.seed,
        held_out_loss=lambda: float(np.mean([loss_on(held_out, np.random.default_rng(n)).item() for n in range(8)])),
        progress=portion(progress, 0.05, 1),
    )
    save_weights(network, options.out / f"{name}.safetensors", {"network": shape, "training": settings.model_dump()})
