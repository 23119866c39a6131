"""Learning which way up a section lies, from upright sections turned at random."""

from collections.abc import Container
from pathlib import Path

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.methods.fitting.appearance import textures_of
from prosregnet.networks.arrays import fetched
from prosregnet.networks.histology.compass import layout, waves
from prosregnet.networks.histology.textures import TextureNetwork
from prosregnet.progress import Progress
from prosregnet.training.histology.matching.pair_variants import reoriented
from prosregnet.training.histology.sections import read_squares

_VIEWS = 8
_RIDGE = 1.0


class TurnedViews:
    def __init__(self, folder: Path, network: TextureNetwork, seed: int, progress: Progress) -> None:
        sections = [each for each in read_squares(folder) if not each.is_mri and each.square.picture is not None]
        generator, layouts, turns = np.random.default_rng(seed), [], []
        for number, section in enumerate(sections):
            progress(number / len(sections), "Learning which way is up")
            turns_deg = generator.uniform(0, 360) + np.arange(_VIEWS) * 360 / _VIEWS
            orientations = [Orientation(bool(view % 2), turn) for view, turn in enumerate(turns_deg)]
            views = [reoriented(section.square, each) for each in orientations]
            layouts.append(fetched(layout(*textures_of(views, network, is_mri=False))))
            turns.append(turns_deg)
        self._patients = [each.patient for each in sections]
        self._layouts, self._turns_deg = np.stack(layouts), np.stack(turns)

    def compass(self, without_patients: Container[str] = ()) -> Array:
        kept = [row for row, patient in enumerate(self._patients) if patient not in without_patients]
        rows, targets = np.concatenate(self._layouts[kept]), waves(self._turns_deg[kept].ravel())
        scales = 1 / (rows.std(axis=0) + 0.05 * rows.std())
        rows = rows * scales
        # There are fewer views than features, so the regression is solved in its dual form.
        ridge = _RIDGE * rows.shape[1] * np.eye(len(rows))
        compass: Array = scales[:, None] * (rows.T @ np.linalg.solve(rows @ rows.T + ridge, targets))
        return compass
