"""Unsupervised training of ProsRegNet's two stages on synthetic same-modality pairs."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from prosregnet.errors import InputError
from prosregnet.networks.devices import choose_device
from prosregnet.networks.histology.backbone import BLOCKS_BY_DEPTH, Backbone
from prosregnet.networks.histology.prosregnet import Stage, Stages
from prosregnet.networks.histology.warps import affine_map, resample, spline_basis, square_points
from prosregnet.networks.storage import SHIPPED_FOLDER, load_weights, save_weights
from prosregnet.progress import Progress, portion
from prosregnet.training.histology.sections import read_squares
from prosregnet.training.histology.synthetic import WarpRanges
from prosregnet.training.histology.views import LOSS_SIDE, ViewRecipe, Views, cached_views
from prosregnet.training.loop import fit
from prosregnet.training.options import TrainingOptions

PairLoss = Callable[[Tensor, Views, Views], Tensor]
"""Takes the predicted places of the fixed view's LOSS_SIDE² pixels in the moving view, then those two views."""

# Real outlines differ by more than an affine, so the first stage's masks bend a little too.
_MASK_BENDS = (0.3, 0.0)


class StageSettings(WarpRanges):
    """The defaults are the paper's, except `depth` and the last five, which it does not have."""

    depth: int = 18
    backbone: str | None = None
    """A Hugging Face model or a local safetensors file; by default the shipped ResNet-18, or timm's of that depth."""
    grid: int = Field(6, ge=2)
    step: PositiveFloat = 0.1
    epochs: PositiveInt = 50
    batch_size: int = Field(64, ge=2)
    learning_rate: PositiveFloat = 0.001
    decay: PositiveFloat = 0.95
    steps_per_epoch: PositiveInt = 22
    views: int = Field(10, ge=2)
    restyled: float = Field(1.0, ge=0, le=1)
    fine_share: NonNegativeFloat = 0.4
    broad_share: NonNegativeFloat = 0.9


def train(options: TrainingOptions, progress: Progress) -> None:
    train_stages("prosregnet", options, options.settings(StageSettings), _squared_difference, progress)


def train_stages(
    name: str, options: TrainingOptions, settings: StageSettings, loss: PairLoss, progress: Progress
) -> None:
    device = choose_device(options.device)
    backbone = _pretrained_backbone(settings).to(device)
    progress(0, "Reading the training data")
    examples = read_squares(options.data)
    squares = [each.square for each in examples]
    held_out_patients = sorted({each.patient for each in examples})[::10]
    held_out = np.array([each.patient in held_out_patients for each in examples])
    data_checksum = hashlib.sha256(b"".join(each.mask.tobytes() for each in squares)).hexdigest()

    torch.manual_seed(options.seed)
    stages = Stages(settings.grid, settings.step).to(device)
    points = square_points(LOSS_SIDE).to(device)
    basis = spline_basis(points, settings.grid)
    ranges = WarpRanges.model_validate(settings.model_dump(include=set(WarpRanges.model_fields)))
    places: dict[str, Callable[[Tensor], Tensor]] = {
        "affine": lambda each: affine_map(each, points),
        "spline": basis.matmul,
    }
    for number, (stage_name, places_of) in enumerate(places.items()):
        stage_progress = portion(progress, number / 2, (number + 1) / 2)
        masks_only = stage_name == "affine"
        shares = _MASK_BENDS if masks_only else (settings.fine_share, settings.broad_share)
        recipe = ViewRecipe(masks_only, settings.views, ranges, settings.restyled, options.seed, *shares)
        key = hashlib.sha256(json.dumps([repr(recipe), data_checksum, settings.depth, settings.backbone]).encode())
        cache = options.out / "views" / key.hexdigest()[:16]
        views = cached_views(squares, recipe, backbone, cache, portion(stage_progress, 0, 0.25))
        stage = getattr(stages, stage_name)
        batches = _Batches(stage, views, places_of, loss, settings.batch_size)
        fit(
            stage,
            torch.optim.Adam(stage.parameters()),
            batches.drawn_from(np.flatnonzero(~held_out)),
            epochs=settings.epochs,
            steps_per_epoch=settings.steps_per_epoch,
            learning_rate=lambda done: settings.learning_rate * settings.decay ** int(done),
            checkpoint=options.out / f"{name}-{stage_name}.pt",
            identity=settings.model_dump(exclude={"epochs"}) | {"data": data_checksum},
            seed=options.seed,
            held_out_loss=batches.fixed_test(np.flatnonzero(held_out)),
            progress=portion(stage_progress, 0.25, 1),
        )
    save_weights(backbone, Backbone.file_in(options.out, settings.depth))
    save_weights(stages, options.out / f"{name}.safetensors", settings.model_dump(exclude={"backbone"}))


class _Batches:
    def __init__(
        self, stage: Stage, views: Views, places_of: Callable[[Tensor], Tensor], loss: PairLoss, size: int
    ) -> None:
        self._stage, self._views, self._places_of, self._loss, self._size = stage, views, places_of, loss, size

    def drawn_from(self, pictures: np.ndarray) -> Callable[[np.random.Generator], Tensor]:
        def batch_loss(generator: np.random.Generator) -> Tensor:
            chosen = generator.choice(pictures, self._size)
            count = self._views.features.shape[1]
            first = generator.integers(count, size=self._size)
            second = (first + generator.integers(1, count, size=self._size)) % count
            fixed, moving = self._take(chosen, first), self._take(chosen, second)
            return self._loss(self._places_of(self._stage(fixed.features, moving.features)), fixed, moving)

        return batch_loss

    def fixed_test(self, pictures: np.ndarray) -> Callable[[], float]:
        batch_loss = self.drawn_from(pictures)
        return lambda: float(np.mean([batch_loss(np.random.default_rng(seed)).item() for seed in range(3)]))

    def _take(self, pictures: np.ndarray, views: np.ndarray) -> Views:
        device = self._stage.identity.device
        return Views(**{key: each[pictures, views].to(device).float() for key, each in vars(self._views).items()})


def _squared_difference(places: Tensor, fixed: Views, moving: Views) -> Tensor:
    return (resample(moving.pictures, places) - fixed.pictures).square().sum(dim=(1, 2, 3)).mean()


def _pretrained_backbone(settings: StageSettings) -> Backbone:
    if settings.depth not in BLOCKS_BY_DEPTH:
        raise InputError(f"--set depth={settings.depth}: choose from {', '.join(map(str, BLOCKS_BY_DEPTH))}.")
    if settings.backbone is None and Backbone.file_in(SHIPPED_FOLDER, settings.depth).exists():
        return Backbone.load(SHIPPED_FOLDER, settings.depth)
    source = settings.backbone or f"timm/resnet{settings.depth}.a1_in1k"
    path = Path(source) if source.endswith(".safetensors") else _download(source)
    return Backbone.from_imagenet(load_weights(path).tensors, settings.depth)


def _download(model: str) -> Path:
    try:
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(model, "model.safetensors"))
    except (ImportError, OSError, ValueError) as error:
        raise InputError(
            f"{model} cannot be downloaded ({error}). Install the `train` extra and check the name, "
            "or give a local file with --set backbone=FILE.safetensors."
        ) from error
