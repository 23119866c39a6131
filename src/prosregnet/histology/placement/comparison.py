"""How well views of sections fit levels of the MRI. Each picture is described once, and each pair is fitted once."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.geometry.levels import Level
from prosregnet.histology.inputs.mri import MriInputs
from prosregnet.histology.inputs.preparation import Orientation, Pair, Square, prepare_level, prepare_section
from prosregnet.histology.inputs.sections import SectionInputs
from prosregnet.histology.methods.best import Best
from prosregnet.histology.methods.fitting.appearance import PICTURES_AT_ONCE
from prosregnet.histology.methods.fitting.fit import FITS_AT_ONCE, Glands
from prosregnet.histology.methods.fitting.textures import cell_centres, cell_modes, cells_at, correlation
from prosregnet.io.workings import Stored, digest_of
from prosregnet.networks.arrays import DeviceArray, fetched, library_of, sent
from prosregnet.networks.batches import in_batches

# A square hides the gland's proportions. This is how far their logarithms differ between a section and its slice.
_ASPECT_SPREAD = 0.15
_VIEWS_KEPT = 24
_STORED_ROWS = Stored[Array]("trial", lambda row: row.astype("f4").tobytes(), partial(np.frombuffer, dtype="f4"))


class View(NamedTuple):
    section: SectionInputs
    orientation: Orientation


class Cut(NamedTuple):
    mri: MriInputs
    level: Level


Trial = tuple[View, Cut]


@dataclass(frozen=True)
class Comparison:
    agreement: float
    """Between two comparisons of a section, the difference is about the log odds for the first."""
    widening: float
    """The logarithm of how much wider for its height the section is than the MRI's gland."""
    qualities: Array
    """As `Fits` has them. The first is how well the zones agree, from -1 to 1, and 0 without a picture."""
    kinship: float
    """How well the two agree in what sets them apart from the usual gland. Near 0 for two patients."""
    twist_deg: float
    """How far the fit finds the view turned anticlockwise. Its stiffness makes this less than the true turn."""

    @property
    def score(self) -> float:
        """As `agreement`, with the gland's proportions counted too."""
        return self.agreement - (self.widening / _ASPECT_SPREAD) ** 2 / 2


class _Described(NamedTuple):
    digest: str
    aspect: float
    glands: Glands


class Comparer:
    def __init__(self, method: Best, usual_textures: Array) -> None:
        """`usual_textures` are the mean centred features at each cell, of MRIs and then of sections."""
        self.method, self._digest = method, method.digest + digest_of(usual_textures)
        self._usual = [
            method.matcher.variates(sent(each, method.device), is_mri=is_mri)
            for each, is_mri in zip(usual_textures, (True, False), strict=True)
        ]
        self._unflipped_square = lru_cache(_VIEWS_KEPT)(prepare_section)
        self._level_squares: dict[Cut, Square] = {}
        self._described: dict[View | Cut, _Described] = {}
        self._comparisons: dict[tuple[str, str], Comparison] = {}

    def square(self, shown: View | Cut) -> Square:
        if isinstance(shown, View):
            section, orientation = shown
            unflipped = self._unflipped_square(section, orientation.mirrored if orientation.flip else orientation)
            return unflipped.mirrored if orientation.flip else unflipped
        if shown not in self._level_squares:
            self._level_squares[shown] = prepare_level(*shown)
        return self._level_squares[shown]

    def prepare(self, shown: Sequence[View | Cut]) -> None:
        """Describe together all of these that are new."""
        new = [each for each in dict.fromkeys(shown) if each not in self._described]
        described = in_batches(self._describe, new, self.method.network.device, PICTURES_AT_ONCE)
        self._described.update(zip(new, described, strict=True))

    def describe(self, shown: Sequence[View | Cut]) -> Glands:
        self.prepare(shown)
        return Glands.joined(self._described[each].glands for each in shown)

    def compare(self, trials: Iterable[Trial]) -> list[Comparison]:
        trials = list(trials)
        self.prepare([view for view, _ in trials] + [cut for _, cut in trials])
        keys = [(self._described[view].digest, self._described[cut].digest) for view, cut in trials]
        new = {key: trial for key, trial in zip(keys, trials, strict=True) if key not in self._comparisons}
        rows = _STORED_ROWS.once_each(
            list(new),
            lambda key: (self._digest, *key),
            lambda unknown: in_batches(self._fit, [new[key] for key in unknown], self.method.device, FITS_AT_ONCE),
        )
        self._comparisons |= {key: self._comparison(*new[key], row) for key, row in zip(new, rows, strict=True)}
        return [self._comparisons[key] for key in keys]

    def pair(self, view: View, cut: Cut) -> Pair:
        return Pair(self.square(view), self.square(cut))

    def peculiarities(self, glands: Glands, *, is_mri: bool) -> DeviceArray:
        """Descriptors, less those of the usual gland."""
        return glands.descriptors[..., :-2] - glands.cover[..., None] * self._usual[0 if is_mri else 1]

    def _describe(self, shown: Sequence[View | Cut]) -> list[_Described]:
        kinds = groupby(shown, lambda each: isinstance(each, Cut))
        return [each for is_mri, alike in kinds for each in self._describe_alike([*map(self.square, alike)], is_mri)]

    def _describe_alike(self, squares: list[Square], is_mri: bool) -> list[_Described]:
        glands = self.method.describe_each(squares, is_mri=is_mri)
        return [_Described(square.digest, square.aspect, each) for square, each in zip(squares, glands, strict=True)]

    def _fit(self, trials: Sequence[Trial]) -> list[Array]:
        """For each: the fit's qualities, the kinship and the twist."""
        sections, mri = self.describe([view for view, _ in trials]), self.describe([cut for _, cut in trials])
        fits = self.method.fit(mri, sections)
        cells, shifts = cell_centres(self.method.device), cell_modes(self.method.device) @ fits.codes
        matched = cells_at(self.peculiarities(sections, is_mri=False), cells + shifts)
        kinships = correlation(self.peculiarities(mri, is_mri=True) * mri.cover[..., None], matched)
        moments = cells[:, 1] * shifts[..., 0] - cells[:, 0] * shifts[..., 1]
        xp, twists = library_of(cells), (moments * mri.cover).sum(axis=1) / (mri.cover @ (cells**2).sum(axis=1))
        return list(fetched(xp.column_stack([fits.qualities, kinships, xp.rad2deg(twists)])))

    def _comparison(self, view: View, cut: Cut, row: Array) -> Comparison:
        calibration = self.method.calibration_for(has_picture=view.section.thumbnail is not None)
        widening = math.log(self._described[view].aspect / self._described[cut].aspect)
        return Comparison(float(row[:-2] @ calibration.agreement), widening, row[:-2], *row[-2:].tolist())
