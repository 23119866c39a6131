"""Whether a section covers the whole of its slice's gland and no more, and completing one that lacks a part."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import shapely

from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.geometry.outlines import filled, moved_by
from prosregnet.geometry.square import GLAND_HALF_WIDTH, square_centres
from prosregnet.histology.methods.fitting.appearance import CELLS
from prosregnet.histology.methods.fitting.textures import correlation
from prosregnet.histology.placement.comparison import Comparer, Cut, View
from prosregnet.networks.arrays import DeviceArray, device_of, fetched, library_of, sent
from prosregnet.networks.histology.matcher import broad_and_fine, centred

_OUTWARD = {"front": (0, -1), "back": (0, 1), "right side": (-1, 0), "left side": (1, 0)}
_MISSING_SHARES, _SURPLUS_SHARES = (0.14, 0.21, 0.28, 0.35, 0.42, 0.5), (0.2, 0.3)
_SHAPE_WEIGHT = 3.0
PLAIN_GAIN = 0.1
"""A missing part that gains more is worth a fit. One sound section in ten has such a gain."""
# In the square's units: how far into the section a broken edge may reach, and the margin in which it is not trusted.
_RAGGED, _MARGIN = 0.15, 0.03


class Part(NamedTuple):
    side: str
    share: float
    """Of the whole gland's extent towards that side."""

    @property
    def kept_to_square(self) -> Array:
        """From the whole gland's square to that of what is left without this part."""
        outward = np.array(_OUTWARD[self.side])
        stretch = self.share / (1 - self.share)
        return affine_from(np.eye(2) + stretch * np.outer(outward, outward), stretch * GLAND_HALF_WIDTH * outward)


@dataclass(frozen=True)
class Extent:
    missing: Part
    """The part that the section is likeliest to lack."""
    missing_gain: float
    """How much better shapes and zones agree if it does."""
    surplus_gain: float
    """The same, if it has a part that the MRI's outline lacks."""


_MISSING = [Part(*each) for each in product(_OUTWARD, _MISSING_SHARES)]
_SURPLUS = [Part(*each) for each in product(_OUTWARD, _SURPLUS_SHARES)]
_MAPS = [np.eye(3), *(each.kept_to_square for each in _MISSING), *(np.linalg.inv(e.kept_to_square) for e in _SURPLUS)]


@cache
def _readers(device: str) -> list[DeviceArray]:
    """For each map: the matrices that read cells through it across and down, and which cells stay in the box."""
    places, centres = np.array([apply_affine(each, square_centres(CELLS)) for each in _MAPS]), square_centres(CELLS)
    # Each map moves rows and columns apart, so it takes one small matrix for each axis.
    across, down = (
        (1 - np.abs(steps[..., None] - centres[:CELLS, 0]) * CELLS / 2).clip(min=0)
        for steps in (places[:, :CELLS, 0], places[:, ::CELLS, 1])
    )
    return [sent(each, device) for each in (across, down, np.abs(places).max(axis=2) < GLAND_HALF_WIDTH)]


def extent_of(view: View, cut: Cut, comparer: Comparer) -> Extent:
    """By boxes alone, which is quick enough to try every part on every section."""
    mri, section = comparer.describe([cut]), comparer.describe([view])
    xp = library_of(mri.cover)
    across, down, in_box = _readers(device_of(mri.cover))
    layers = xp.concatenate([broad_and_fine(section.descriptors)[0], section.cover[..., None]], axis=2)
    rows = (down @ layers.reshape(CELLS, -1)).reshape(len(_MAPS), CELLS, CELLS, -1)
    moved = (across[:, None] @ rows).reshape(*in_box.shape, -1)
    kept, cover = mri.cover * in_box, moved[..., -1] * in_box
    dice = 2 * xp.minimum(kept, cover).sum(axis=1) / (kept + cover).sum(axis=1).clip(min=1)
    zones = correlation(*(centred(each, kept) for each in (broad_and_fine(mri.descriptors)[0], moved[..., :-1])))
    whole, missing, surplus = np.split(fetched(zones + _SHAPE_WEIGHT * dice), [1, 1 + len(_MISSING)])
    return Extent(_MISSING[missing.argmax()], float(missing.max() - whole[0]), float(surplus.max() - whole[0]))


def completed(view: View, cut: Cut, part: Part, comparer: Comparer) -> View:
    """The section with the MRI's outline in place of a missing part, which is excluded as a user would exclude it."""
    square, outward = comparer.square(view), np.array(_OUTWARD[part.side])
    beyond = moved_by(affine_from(np.eye(2), (3 + GLAND_HALF_WIDTH - _RAGGED) * outward), shapely.box(-3, -3, 3, 3))
    whole = moved_by(part.kept_to_square, comparer.square(cut).gland)
    gap = whole.intersection(beyond).difference(square.gland).buffer(_MARGIN)
    gap = moved_by(square.to_frame, gap)
    section = view.section
    excluded = shapely.union_all([gap, section.excluded])
    return View(replace(section, gland=filled(section.gland.union(gap)), excluded=excluded), view.orientation)
