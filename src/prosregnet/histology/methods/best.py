"""The default method: a smooth map fitted to the outlines and to textures that match across the two modalities."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from prosregnet.geometry.affine import Array
from prosregnet.histology.inputs.preparation import Pair, Square
from prosregnet.histology.methods.fitting.appearance import textures_of
from prosregnet.histology.methods.fitting.calibration import Calibration, error_terms
from prosregnet.histology.methods.fitting.fit import Glands, fit_pairs, unfolded
from prosregnet.histology.methods.fitting.outlines import outline_of
from prosregnet.histology.methods.interface import Estimate
from prosregnet.networks.devices import choose_device
from prosregnet.networks.histology.backbone import Backbone
from prosregnet.networks.histology.compass import Compass, layout
from prosregnet.networks.histology.deformation import deform
from prosregnet.networks.histology.matcher import Matcher
from prosregnet.networks.storage import SHIPPED_FOLDER, load_weights

MATCHER_FILE, COMPASS_FILE = "best.safetensors", "compass.safetensors"
BACKBONE_DEPTH = 18


class Best:
    def __init__(
        self, backbone: Backbone, matcher: Matcher, compass: Compass, calibrations: dict[str, Calibration], model: str
    ) -> None:
        self._backbone, self._matcher, self._compass, self._calibrations = backbone, matcher, compass, calibrations
        self.model = model

    def estimate(self, pairs: Sequence[Pair]) -> list[Estimate]:
        mri = self.describe([pair.mri for pair in pairs], is_mri=True)
        sections = self.describe([pair.section for pair in pairs], is_mri=False)
        fits = fit_pairs(mri, sections)
        parts = zip(
            pairs, unfolded(fits.codes, mri, sections), fits.belief.shift_covariances(), fits.qualities, strict=True
        )
        return [
            Estimate(partial(_mapped, code), partial(self._expected_error_mm, pair, covariance, qualities))
            for pair, code, covariance, qualities in parts
        ]

    def describe(self, squares: Sequence[Square], *, is_mri: bool) -> Glands:
        features, cover = textures_of(squares, self._backbone, is_mri=is_mri)
        descriptors = self._matcher(features, cover, is_mri=is_mri)
        return Glands(torch.stack([outline_of(each) for each in squares]), descriptors.cpu(), cover.cpu())

    def turn_votes(self, views: Sequence[Square], turns_deg: Tensor) -> Tensor:
        """How much each view of a section looks turned anticlockwise by each angle in its row of `turns_deg`."""
        return self._compass.votes(layout(*textures_of(views, self._backbone, is_mri=False)), turns_deg)

    def calibration_for(self, section: Square) -> Calibration:
        return self._calibrations["mask" if section.picture is None else "picture"]

    def _expected_error_mm(self, pair: Pair, covariance: Tensor, qualities: Tensor, points: Array) -> Array:
        terms = error_terms(torch.from_numpy(points).float(), covariance, qualities, pair.mri.unit)
        errors_mm: Array = np.exp(terms.numpy() @ self.calibration_for(pair.section).error)
        return errors_mm


def _mapped(code: Tensor, points: Array) -> Array:
    return deform(code, torch.from_numpy(points).float()).double().numpy()


def load(device: str, weights: Path | None) -> Best:
    folder, chosen = weights or SHIPPED_FOLDER, choose_device(device)
    saved = load_weights(folder / MATCHER_FILE)
    return Best(
        Backbone.load(SHIPPED_FOLDER, BACKBONE_DEPTH).to(chosen),
        Matcher(**saved.tensors).to(chosen),
        Compass(**load_weights(folder / COMPASS_FILE).tensors),
        {name: Calibration(**each) for name, each in saved.settings["calibrations"].items()},
        f"texture matcher on ResNet-{BACKBONE_DEPTH}, {'custom' if weights else 'shipped'} weights",
    )
