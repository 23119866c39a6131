"""The default method: a smooth fit of the outlines."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch

from prosregnet.geometry.affine import Array
from prosregnet.histology.methods.interface import Estimate
from prosregnet.histology.outline_fit import Evidence, OutlineFit, Outlines
from prosregnet.histology.preparation import Pair
from prosregnet.networks.deformation import BASIS_SIZE, MODES, DeformationModel, deform, smooth_covariance


class Best:
    model = None

    def __init__(self) -> None:
        self._model = DeformationModel()
        self._model.set_to(torch.zeros(BASIS_SIZE, 2), smooth_covariance())

    def estimate(self, pairs: Sequence[Pair]) -> list[Estimate]:
        fit = OutlineFit(self._model, Outlines.of([p.mri for p in pairs]), Outlines.of([p.section for p in pairs]))
        tolerances = (0.4, 0.2, 0.1, 0.07, 0.05, 0.04, 0.03, 0.03)
        codes, _ = fit.refine(torch.zeros(len(pairs), MODES), Evidence.prior(len(pairs)), tolerances)
        return [Estimate(partial(_mapped, weights)) for weights in self._model.weights(codes)]


def _mapped(weights: torch.Tensor, points: Array) -> Array:
    return deform(weights, torch.from_numpy(points).float()).double().numpy()


def load(device: str, weights: Path | None) -> Best:
    return Best()
