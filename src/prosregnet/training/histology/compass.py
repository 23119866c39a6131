"""Learning which way up a section lies, from upright sections turned at random."""

from collections.abc import Sequence

import numpy as np
import torch

from prosregnet.histology.inputs.preparation import Orientation, Square
from prosregnet.histology.methods.fitting.appearance import textures_of
from prosregnet.networks.histology.backbone import Backbone
from prosregnet.networks.histology.compass import Compass, layout, waves
from prosregnet.progress import Progress
from prosregnet.training.histology.pair_variants import reoriented

_VIEWS = 8
_RIDGE = 1.0


def fit_compass(sections: Sequence[Square], backbone: Backbone, seed: int, progress: Progress) -> Compass:
    generator, layouts, turns = np.random.default_rng(seed), [], []
    for number, section in enumerate(sections):
        progress(number / len(sections), "Learning which way is up")
        turns_deg = generator.uniform(0, 360) + np.arange(_VIEWS) * 360 / _VIEWS
        views = [reoriented(section, Orientation(bool(view % 2), turn)) for view, turn in enumerate(turns_deg)]
        layouts.append(layout(*textures_of(views, backbone, is_mri=False)))
        turns.append(torch.from_numpy(turns_deg).float())
    rows = torch.cat(layouts)
    scales = 1 / (rows.std(dim=0) + 0.05 * rows.std())
    rows = rows * scales
    ridge = _RIDGE * rows.shape[1] * torch.eye(rows.shape[1])
    return Compass(scales[:, None] * torch.linalg.solve(rows.T @ rows + ridge, rows.T @ waves(torch.cat(turns))))
