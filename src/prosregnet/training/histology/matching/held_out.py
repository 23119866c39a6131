"""The default method as it is for a patient that it has never seen: learned again without each fold of patients."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.histology.methods import best
from prosregnet.networks.devices import choose_device
from prosregnet.networks.histology.textures import TextureNetwork
from prosregnet.progress import Progress, portion
from prosregnet.training.histology.matching.compass import TurnedViews
from prosregnet.training.histology.matching.point_pairs import read_matched_pairs
from prosregnet.training.histology.matching.textures import MatcherSettings, TextureSums
from prosregnet.training.options import TrainingOptions


@dataclass(frozen=True, eq=False)
class Fold:
    patients: list[str]
    """Their folders, below the training data's."""
    method: best.Best
    usual_textures: Array


class HeldOut:
    def __init__(self, options: TrainingOptions, progress: Progress) -> None:
        settings, generator = options.settings(MatcherSettings), np.random.default_rng(options.seed)
        self._network = TextureNetwork(choose_device(options.device))
        pairs = read_matched_pairs(options.data)
        self._views = TurnedViews(options.data, self._network, options.seed, portion(progress, 0.1, 0.6))
        self.sums = TextureSums(pairs, self._network, settings, generator, portion(progress, 0.6, 1))

    def folds(self) -> Iterator[Fold]:
        calibrations = best.load("cpu", None).calibrations
        for fold in self.sums.folds:
            patients = [patient for patient, its in self.sums.fold_of.items() if its == fold]
            matcher, compass = self.sums.matcher(without=fold), self._views.compass(without_patients=patients)
            method = best.Best(self._network, matcher, compass, calibrations, "held out")
            yield Fold(patients, method, self.sums.usual_textures(without=fold))
