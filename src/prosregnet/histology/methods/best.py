"""The default method: a smooth map fitted to the outlines and to textures that match across the two modalities."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from prosregnet.geometry.affine import Array
from prosregnet.histology.inputs.preparation import Pair, Square
from prosregnet.histology.methods.fitting.appearance import textures_of
from prosregnet.histology.methods.fitting.calibration import Calibration, error_terms
from prosregnet.histology.methods.fitting.fit import FITS_AT_ONCE, Glands, fit_pairs, unfolded
from prosregnet.histology.methods.fitting.outlines import outline_of
from prosregnet.histology.methods.fitting.textures import cell_centres
from prosregnet.histology.methods.interface import SquareMap
from prosregnet.networks.batches import in_batches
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
        self.backbone_device = device = backbone.stem.weight.device
        self._backbone, self.matcher, self._compass = backbone, matcher.to(device), compass.to(device)
        self.calibrations, self.model = calibrations, model
        # Apple's GPU lacks the Cholesky solver in the torch that Slicer has there.
        self.device = torch.device("cpu") if device.type == "mps" else device
        self.described: WeakKeyDictionary[Square, Glands] = WeakKeyDictionary()
        """Placing leaves its descriptions here, so that `estimate` need not make them again."""

    def estimate(self, pairs: Sequence[Pair]) -> list[SquareMap]:
        return in_batches(self._estimate, pairs, self.backbone_device, on_cpu=FITS_AT_ONCE // 2)

    def describe(self, squares: Sequence[Square], *, is_mri: bool) -> Glands:
        if all(each in self.described for each in squares):
            return Glands.joined(self.described[each] for each in squares)
        features, cover = textures_of(squares, self._backbone, is_mri=is_mri)
        outlines = torch.stack([outline_of(each) for each in squares])
        parts = outlines, self.matcher(features, cover, is_mri=is_mri), cover, self._compass(layout(features, cover))
        return Glands(*(each.to(self.device) for each in parts))

    def calibration_for(self, *, has_picture: bool) -> Calibration:
        return self.calibrations["picture" if has_picture else "mask"]

    def _estimate(self, pairs: Sequence[Pair]) -> list[SquareMap]:
        mri = self.describe([pair.mri for pair in pairs], is_mri=True)
        sections = self.describe([pair.section for pair in pairs], is_mri=False)
        roughly = all(pair.mri.is_rough for pair in pairs)
        fits = fit_pairs(mri, sections, roughly=roughly)
        found = unfolded(fits.codes, mri, sections), fits.belief.shift_covariances(), fits.qualities, mri.cover
        return [
            SquareMap(
                partial(_mapped, code),
                self._expected_error_mm(pair, *rest),
                follows_outline=not roughly or pair.section.picture is None,
            )
            for pair, code, *rest in zip(pairs, *(each.cpu() for each in found), strict=True)
        ]

    def _expected_error_mm(self, pair: Pair, covariance: Tensor, qualities: Tensor, cover: Tensor) -> float:
        terms = error_terms(cell_centres(cover.device), covariance, qualities, pair.mri.unit)
        weights = self.calibration_for(has_picture=pair.section.picture is not None).error
        return float(np.average(np.exp(terms.numpy() @ weights), weights=cover.numpy() + 1e-6))


def _mapped(code: Tensor, points: Array) -> Array:
    return deform(code, torch.from_numpy(points).float()).double().numpy()


def load(device: str, weights: Path | None) -> Best:
    folder, chosen = weights or SHIPPED_FOLDER, choose_device(device)
    saved = load_weights(folder / MATCHER_FILE)
    return Best(
        Backbone.load(SHIPPED_FOLDER, BACKBONE_DEPTH).to(chosen),
        Matcher(**saved.tensors),
        Compass(**load_weights(folder / COMPASS_FILE).tensors),
        {name: Calibration(**each) for name, each in saved.settings["calibrations"].items()},
        f"texture matcher on ResNet-{BACKBONE_DEPTH}, {'custom' if weights else 'shipped'} weights",
    )
