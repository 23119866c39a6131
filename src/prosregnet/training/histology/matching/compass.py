"""Learning which way up a section lies, from upright sections turned at random."""

from collections.abc import Container
from pathlib import Path

import numpy as np
import torch

from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.methods.fitting.appearance import textures_of
from prosregnet.networks.histology.backbone import Backbone
from prosregnet.networks.histology.compass import Compass, layout, waves
from prosregnet.progress import Progress
from prosregnet.training.histology.matching.pair_variants import reoriented
from prosregnet.training.histology.sections import read_squares

_VIEWS = 8
_RIDGE = 1.0


class TurnedViews:
    def __init__(self, folder: Path, backbone: Backbone, seed: int, progress: Progress) -> None:
        sections = [each for each in read_squares(folder) if not each.is_mri and each.square.picture is not None]
        generator, layouts, turns = np.random.default_rng(seed), [], []
        for number, section in enumerate(sections):
            progress(number / len(sections), "Learning which way is up")
            turns_deg = generator.uniform(0, 360) + np.arange(_VIEWS) * 360 / _VIEWS
            orientations = [Orientation(bool(view % 2), turn) for view, turn in enumerate(turns_deg)]
            views = [reoriented(section.square, each) for each in orientations]
            layouts.append(layout(*textures_of(views, backbone, is_mri=False)).cpu())
            turns.append(torch.from_numpy(turns_deg).float())
        self._patients = [each.patient for each in sections]
        self._layouts, self._turns_deg = torch.stack(layouts), torch.stack(turns)

    def compass(self, without_patients: Container[str] = ()) -> Compass:
        kept = [row for row, patient in enumerate(self._patients) if patient not in without_patients]
        rows, targets = self._layouts[kept].flatten(0, 1), waves(self._turns_deg[kept].flatten())
        scales = 1 / (rows.std(dim=0) + 0.05 * rows.std())
        rows = rows * scales
        # There are fewer views than features, so the regression is solved in its dual form.
        ridge = _RIDGE * rows.shape[1] * torch.eye(len(rows))
        return Compass(scales[:, None] * (rows.T @ torch.linalg.solve(rows @ rows.T + ridge, targets)))
