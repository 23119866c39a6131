"""How well sections fit slices, for choosing among orientations and pairings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from prosregnet.histology.inputs.preparation import Square
from prosregnet.histology.methods.best import Best
from prosregnet.histology.methods.fitting.fit import Glands, fit_pairs

_FITS_AT_ONCE = 16
# A square hides the gland's proportions. This is how far their logarithms differ between a section and its slice.
_ASPECT_SPREAD = 0.15


@dataclass(frozen=True)
class Comparison:
    score: float
    """Between two comparisons of a section, the difference is about the log odds for the first."""
    likeness: float
    """How well the zones agree, from -1 to 1. It is 0 for a section without a picture."""


class Comparer:
    def __init__(self, method: Best, slices: dict[int, Square]) -> None:
        self.method, self._slices = method, slices
        self._rows = {index: row for row, index in enumerate(slices)}
        self._mri = method.describe(list(slices.values()), is_mri=True)

    def compare(self, sections: Sequence[Square], indices: Sequence[int]) -> list[list[Comparison]]:
        """Each of these views of a section with each of these slices."""
        described = self.method.describe(sections, is_mri=False)
        pairs = [(view, index) for view in range(len(sections)) for index in indices]
        found = []
        for start in range(0, len(pairs), _FITS_AT_ONCE):
            found += self._compare(sections, described, pairs[start : start + _FITS_AT_ONCE])
        return [found[start : start + len(indices)] for start in range(0, len(found), len(indices))]

    def _compare(self, sections: Sequence[Square], described: Glands, pairs: list[tuple[int, int]]) -> list[Comparison]:
        mri = self._mri.take([self._rows[index] for _, index in pairs])
        fits = fit_pairs(mri, described.take([view for view, _ in pairs]))
        comparisons = []
        for (view, index), qualities in zip(pairs, fits.qualities, strict=True):
            section, on_mri = sections[view], self._slices[index]
            agreement = qualities.numpy() @ self.method.calibration_for(section).agreement
            reshaping = (np.log(section.aspect / on_mri.aspect) / _ASPECT_SPREAD) ** 2 / 2
            comparisons.append(Comparison(float(agreement - reshaping), float(qualities[0])))
        return comparisons
