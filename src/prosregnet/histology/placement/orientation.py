"""Finding which way up a section lies."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from prosregnet.histology.inputs.preparation import Orientation, prepare_section
from prosregnet.histology.inputs.sections import SectionInputs
from prosregnet.histology.methods.best import Best
from prosregnet.histology.methods.fitting.comparison import Comparer

_COMPASS_VIEWS = [Orientation(bool(number % 2), 45.0 * number) for number in range(8)]
_MASK_VIEWS = [Orientation(flip, float(angle)) for flip in (False, True) for angle in range(-180, 180, 12)]


def mirror_of(upright: Orientation) -> Orientation:
    """The orientation that is just as upright, with left and right exchanged."""
    return Orientation(not upright.flip, 0.0 - upright.rotation_deg)


def upright_by_texture(section: SectionInputs, method: Best) -> Orientation:
    """From the picture alone, so it holds for any slice and any MRI outline. Left and right may be exchanged."""
    rotations_deg = torch.arange(-179.0, 181.0)
    turns_deg = torch.stack(
        [each.rotation_deg + (rotations_deg if each.flip else -rotations_deg) for each in _COMPASS_VIEWS]
    )
    votes = method.turn_votes([prepare_section(section, each) for each in _COMPASS_VIEWS], turns_deg)
    return Orientation(False, rotations_deg[votes.sum(dim=0).argmax()].item())


def upright_by_outline(section: SectionInputs, comparer: Comparer, indices: Sequence[int]) -> Orientation:
    """For a section without a picture: the view that fits any of these slices best."""
    return _MASK_VIEWS[int(_scores(section, _MASK_VIEWS, comparer, indices).argmax())]


def best_other_turn(section: SectionInputs, orientation: Orientation, comparer: Comparer, index: int) -> float:
    """The highest score among the three other quarter turns."""
    turns = [replace(orientation, rotation_deg=orientation.rotation_deg + angle) for angle in (90, 180, 270)]
    return float(_scores(section, turns, comparer, [index]).max())


def _scores(
    section: SectionInputs, views: Sequence[Orientation], comparer: Comparer, indices: Sequence[int]
) -> np.ndarray:
    rows = comparer.compare([prepare_section(section, each) for each in views], indices)
    return np.array([max(each.score for each in row) for row in rows])
