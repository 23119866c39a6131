"""ProsRegNet as published: an affine from the masks, then a thin-plate spline from the masked pictures."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from prosregnet.geometry.affine import Array
from prosregnet.histology.inputs.preparation import SIDE, Pair
from prosregnet.histology.methods.interface import SquareMap
from prosregnet.networks.devices import choose_device
from prosregnet.networks.histology.backbone import Backbone
from prosregnet.networks.histology.prosregnet import Stages
from prosregnet.networks.histology.warps import affine_map, resample, spline_basis, square_points
from prosregnet.networks.storage import SHIPPED_FOLDER, load_weights

# A processor is fastest when a layer's activations stay in its cache.
_CPU_PICTURES_AT_ONCE = 4


class TwoStageNetwork:
    def __init__(self, name: str, device: str, weights: Path | None) -> None:
        folder = weights or SHIPPED_FOLDER
        saved = load_weights(folder / f"{name}.safetensors")
        self._device = choose_device(device)
        self._backbone = Backbone.load(folder, saved.settings["depth"]).to(self._device)
        self._stages = Stages(saved.settings["grid"], saved.settings["step"]).to(self._device).eval()
        self._stages.load_state_dict(saved.tensors)
        self.model = f"{name} on ResNet-{self._backbone.depth}, {'custom' if weights else 'shipped'} weights"

    @torch.inference_mode()
    def estimate(self, pairs: Sequence[Pair]) -> list[SquareMap]:
        masks = [(pair.mri.mask[..., None], pair.section.mask[..., None]) for pair in pairs]
        affines = self._stages.affine.both_ways(*map(self._features, self._batches(masks)))
        pictures = [
            both if pair.section.picture is None else (pair.mri.masked, pair.section.masked)
            for pair, both in zip(pairs, masks, strict=True)
        ]
        fixed, moving = self._batches(pictures)
        moving = resample(moving, affine_map(affines, square_points(SIDE).to(self._device)))
        splines = self._stages.spline.both_ways(self._features(fixed), self._features(moving))
        return [
            SquareMap(partial(_composed, affine, controls, self._stages.grid))
            for affine, controls in zip(affines.cpu(), splines.cpu(), strict=True)
        ]

    def _batches(self, pairs: list[tuple[Array, Array]]) -> tuple[Tensor, Tensor]:
        stacked = np.array([[np.broadcast_to(each, (SIDE, SIDE, 3)) for each in pair] for pair in pairs], np.float32)
        fixed, moving = torch.from_numpy(stacked).to(self._device).permute(1, 0, 4, 2, 3)
        return fixed, moving

    def _features(self, pictures: Tensor) -> Tensor:
        size = _CPU_PICTURES_AT_ONCE if self._device == "cpu" else len(pictures)
        return torch.cat([self._backbone(part) for part in pictures.split(size)])


def _composed(affine: Tensor, controls: Tensor, grid: int, points: Array) -> Array:
    bent = spline_basis(torch.from_numpy(points).float(), grid) @ controls
    return affine_map(affine[None], bent)[0].double().numpy()


def load(device: str, weights: Path | None) -> TwoStageNetwork:
    return TwoStageNetwork("prosregnet", device, weights)
