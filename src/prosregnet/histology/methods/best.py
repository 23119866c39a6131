"""The default method: a smooth map fitted to the outlines and to textures that match across the two modalities."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.numpy

from prosregnet.geometry.affine import Array
from prosregnet.histology.inputs.preparation import Pair, Square
from prosregnet.histology.methods.fitting.appearance import textures_of
from prosregnet.histology.methods.fitting.belief import Belief
from prosregnet.histology.methods.fitting.calibration import Calibration, error_terms
from prosregnet.histology.methods.fitting.fit import FITS_AT_ONCE, Fits, Glands, fit_pairs, unfolded
from prosregnet.histology.methods.fitting.outlines import outline_of
from prosregnet.histology.methods.fitting.textures import cell_centres
from prosregnet.histology.methods.interface import SquareMap
from prosregnet.io.workings import Stored, digest_of
from prosregnet.networks.arrays import fetched, sent
from prosregnet.networks.batches import in_batches
from prosregnet.networks.devices import choose_device
from prosregnet.networks.gathering import Gathering
from prosregnet.networks.histology.compass import layout
from prosregnet.networks.histology.deformation import deform
from prosregnet.networks.histology.matcher import Matcher
from prosregnet.networks.histology.textures import TextureNetwork
from prosregnet.networks.storage import SHIPPED_FOLDER, load_arrays
from prosregnet.threads import unshared_products

MATCHER_FILE, COMPASS_FILE = "best.safetensors", "compass.safetensors"
_FITTED = Stored("fit", safetensors.numpy.save, safetensors.numpy.load)


class Best:
    def __init__(
        self,
        network: TextureNetwork,
        matcher: Matcher,
        compass: Array,
        calibrations: dict[str, Calibration],
        model: str,
    ) -> None:
        # Apple's GPU lacks a linear solver in the torch that Slicer has there.
        self.device = "cpu" if network.device == "mps" else network.device
        self.network, self.matcher, self._compass = network, matcher.on(self.device), sent(compass, self.device)
        self.calibrations, self.model = calibrations, model
        self.digest = digest_of(network.device.encode(), *vars(matcher).values(), compass)
        """Of all that its descriptions and fits depend on."""
        Belief.prior(device=self.device).codes()  # Torch loads its solver at the first call, unsafely for threads.
        self._gathered = {each: Gathering(partial(_fitted_together, roughly=each)) for each in (False, True)}
        self._stored_glands = Stored("textures", Glands.to_bytes, partial(Glands.from_bytes, device=self.device))

    @unshared_products()
    def estimate(self, pairs: Sequence[Pair]) -> list[SquareMap]:
        roughly, device = all(pair.mri.is_rough for pair in pairs), self.network.device
        fitted = _FITTED.once_each(
            pairs,
            lambda pair: (self.digest, pair.section.digest, pair.mri.digest, roughly),
            lambda new: in_batches(partial(self._fitted, roughly=roughly), new, device, on_cpu=FITS_AT_ONCE // 2),
        )
        return [
            SquareMap(
                partial(deform, each["code"]),
                self._expected_error_mm(pair, each["covariance"], each["qualities"], each["cover"]),
                follows_outline=not roughly or pair.section.picture is None,
            )
            for pair, each in zip(pairs, fitted, strict=True)
        ]

    def describe(self, squares: Sequence[Square], *, is_mri: bool) -> Glands:
        return Glands.joined(self.describe_each(squares, is_mri=is_mri))

    def describe_each(self, squares: Sequence[Square], *, is_mri: bool) -> list[Glands]:
        return self._stored_glands.once_each(
            squares, lambda each: (self.digest, each.digest, is_mri), partial(self._described, is_mri=is_mri)
        )

    def fit(self, mri: Glands, sections: Glands, *, roughly: bool = False) -> Fits:
        if self.device == "cpu":
            return fit_pairs(mri, sections, roughly=roughly)
        fits: Fits = self._gathered[roughly]((mri, sections), len(mri.cover))
        return fits

    def calibration_for(self, *, has_picture: bool) -> Calibration:
        return self.calibrations["picture" if has_picture else "mask"]

    def _described(self, squares: Sequence[Square], *, is_mri: bool) -> list[Glands]:
        features, cover = textures_of(squares, self.network, is_mri=is_mri)
        if self.device == "cpu":
            features, cover = fetched(features), fetched(cover)
        outlines = sent([outline_of(each) for each in squares], self.device)
        descriptors = self.matcher.descriptors(features, cover, is_mri=is_mri)
        glands = Glands(outlines, descriptors, cover, layout(features, cover) @ self._compass)
        return [glands.take(slice(row, row + 1)) for row in range(len(squares))]

    def _fitted(self, pairs: Sequence[Pair], *, roughly: bool) -> list[dict[str, Array]]:
        mri = self.describe([pair.mri for pair in pairs], is_mri=True)
        sections = self.describe([pair.section for pair in pairs], is_mri=False)
        fits = self.fit(mri, sections, roughly=roughly)
        found = {
            "code": unfolded(fetched(fits.codes), mri, sections),
            "covariance": fetched(fits.belief.shift_covariances()),
            "qualities": fetched(fits.qualities),
            "cover": fetched(mri.cover),
        }
        return [{name: np.ascontiguousarray(each[row]) for name, each in found.items()} for row in range(len(pairs))]

    def _expected_error_mm(self, pair: Pair, covariance: Array, qualities: Array, cover: Array) -> float:
        terms = error_terms(cell_centres("cpu"), covariance, qualities, pair.mri.unit)
        weights = self.calibration_for(has_picture=pair.section.picture is not None).error
        return float(np.average(np.exp(terms @ weights), weights=cover + 1e-6))


def _fitted_together(requests: list[tuple[Glands, Glands]], *, roughly: bool) -> Fits:
    mri, sections = map(Glands.joined, zip(*requests, strict=True))
    return fit_pairs(mri, sections, roughly=roughly)


@unshared_products()
def load(device: str, weights: Path | None) -> Best:
    folder = weights or SHIPPED_FOLDER
    saved = load_arrays(folder / MATCHER_FILE)
    return Best(
        TextureNetwork(choose_device(device)),
        Matcher(**saved.tensors),
        load_arrays(folder / COMPASS_FILE).tensors["weights"],
        {name: Calibration(**each) for name, each in saved.settings["calibrations"].items()},
        f"texture matcher on ResNet-18, {'custom' if weights else 'shipped'} weights",
    )
