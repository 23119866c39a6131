"""The most probable map for each of a batch of pairs, given outlines and textures. It never folds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from prosregnet.geometry.affine import Array
from prosregnet.histology.methods.fitting.belief import Belief
from prosregnet.histology.methods.fitting.outlines import OutlineTerm
from prosregnet.histology.methods.fitting.textures import TextureTerm
from prosregnet.networks.arrays import DeviceArray, device_of, fetched, library_of, sent, zeros_beside
from prosregnet.networks.histology.deformation import MODES, least_area_changes

# Loose at first, so that the outlines find each other as wholes. Textures join once they are near.
_OUTLINE_TOLERANCES = (0.4, 0.2, 0.1)
_JOINT_TOLERANCES = (0.07, 0.05, 0.04, 0.04)
# An outline that a network found says little once the textures have taken hold. Chosen by cross-validation.
_ROUGH_TOLERANCES = (0.3,) * 6
_STIFFER = (4, 16, 64)
_LEAST_AREA_CHANGE = 0.15
FITS_AT_ONCE = 6
"""On a processor."""


class Glands(NamedTuple):
    """A batch of squares from one side, as the fit sees them."""

    outlines: DeviceArray
    descriptors: DeviceArray
    cover: DeviceArray
    bearings: DeviceArray
    """What the compass reads of each section's turn."""

    @classmethod
    def joined(cls, batches: Iterable["Glands"]) -> "Glands":
        return cls(*(library_of(parts[0]).concatenate(parts) for parts in zip(*batches, strict=True)))

    @classmethod
    def from_bytes(cls, content: bytes, device: str) -> "Glands":
        return cls(**{name: sent(each, device) for name, each in safetensors.numpy.load(content).items()})

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save({name: sent(fetched(each), "cpu") for name, each in self._asdict().items()})

    def take(self, rows: list[int] | slice) -> "Glands":
        return Glands(*(each[rows] for each in self))


@dataclass(frozen=True)
class Fits:
    codes: DeviceArray
    belief: Belief
    qualities: DeviceArray
    """(n, 4): the broad and fine likeness of textures, and the logarithms of the map's strain and outline misfit."""

    def __getitem__(self, rows: slice) -> "Fits":
        belief = Belief(self.belief.precision[rows], self.belief.information[rows])
        return Fits(self.codes[rows], belief, self.qualities[rows])


def fit_pairs(mri: Glands, sections: Glands, stiffness: float = 1, *, roughly: bool = False) -> Fits:
    """`roughly` lets the textures draw the map away from the outlines. The belief and qualities are those before."""
    outlines = OutlineTerm(mri.outlines, sections.outlines)
    xp, has_picture = library_of(mri.cover), sections.cover.sum(axis=1, keepdims=True) > 0
    textures = TextureTerm(mri.descriptors, sections.descriptors, mri.cover * has_picture)
    prior, codes = Belief.prior(stiffness, device_of(mri.cover)), zeros_beside(mri.cover, len(mri.cover), MODES, 2)
    for tolerance in _OUTLINE_TOLERANCES:
        codes = (prior + outlines.belief(codes, tolerance)).codes()
    for tolerance in _JOINT_TOLERANCES:
        belief = prior + outlines.belief(codes, tolerance) + textures.belief(codes)
        codes = belief.codes()
    # The floors keep a near-perfect fit from counting for more than a good one.
    costs = (codes**2).sum(axis=(1, 2)) + 10, outlines.misfit(codes) + 1e-4
    qualities = xp.stack([*textures.likeness(codes), *map(xp.log, costs)], axis=1)
    for tolerance in _ROUGH_TOLERANCES if roughly else ():
        freed = (prior + outlines.belief(codes, tolerance) + textures.belief(codes)).codes()
        codes = xp.where(has_picture[..., None], freed, codes)
    return Fits(codes, belief, qualities)


def unfolded(codes: Array, mri: Glands, sections: Glands) -> Array:
    """The codes, with any that would fold or crush tissue fitted again more stiffly, and at last scaled down."""
    codes = codes.copy()
    for stiffness in _STIFFER:
        if rows := _folding(codes):
            codes[rows] = fetched(fit_pairs(mri.take(rows), sections.take(rows), stiffness).codes)
        else:
            return codes
    while rows := _folding(codes):
        codes[rows] *= 0.8
    return codes


def _folding(codes: Array) -> list[int]:
    return np.flatnonzero(least_area_changes(codes) < _LEAST_AREA_CHANGE).tolist()
