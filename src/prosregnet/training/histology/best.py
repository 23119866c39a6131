"""Learning what matches between T2 and H&E from point pairs, and calibrating it by cross-validation over patients.

Everything is solved in closed form within minutes, so there is no checkpoint.
"""

import numpy as np

from prosregnet.histology.methods.best import COMPASS_FILE, MATCHER_FILE, Best
from prosregnet.io.tables.spreadsheets import write_table
from prosregnet.networks.devices import choose_device
from prosregnet.networks.histology.textures import TextureNetwork
from prosregnet.networks.storage import save_arrays
from prosregnet.progress import Progress, portion
from prosregnet.training.histology.matching.calibration import Trial, calibrate, summary_rows, trials_of
from prosregnet.training.histology.matching.compass import TurnedViews
from prosregnet.training.histology.matching.point_pairs import read_matched_pairs
from prosregnet.training.histology.matching.textures import MatcherSettings, TextureSums
from prosregnet.training.options import TrainingOptions


def train(options: TrainingOptions, progress: Progress) -> None:
    settings, generator = options.settings(MatcherSettings), np.random.default_rng(options.seed)
    network = TextureNetwork(choose_device(options.device))
    progress(0, "Reading the training data")
    pairs = read_matched_pairs(options.data)
    compass = TurnedViews(options.data, network, options.seed, portion(progress, 0.1, 0.45)).compass()
    sums = TextureSums(pairs, network, settings, generator, portion(progress, 0.45, 0.75))

    trials: list[Trial] = []
    for fold in sums.folds:
        progress(0.75 + 0.25 * fold / len(sums.folds), "Cross-validating")
        unseen = Best(network, sums.matcher(without=fold), compass, {}, "")
        for matched in pairs:
            if sums.fold_of[matched.patient] == fold:
                trials += trials_of(matched, unseen, generator)
    calibrations = {name: each.model_dump() for name, each in calibrate(trials).items()}
    record = {"calibrations": calibrations, "training": settings.model_dump()}
    save_arrays(vars(sums.matcher()), options.out / MATCHER_FILE, record)
    save_arrays({"weights": compass}, options.out / COMPASS_FILE)
    write_table(options.out / "cross-validation.csv", *summary_rows(trials))
