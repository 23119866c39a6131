"""How well sections fit slices, for choosing among orientations and pairings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from prosregnet.geometry.affine import Array
from prosregnet.histology.fitting.appearance import CELLS
from prosregnet.histology.fitting.fit import Glands, fit_pairs
from prosregnet.histology.methods.best import Best
from prosregnet.histology.preparation import Square
from prosregnet.networks.deformation import deform
from prosregnet.networks.warps import square_points

_FITS_AT_ONCE = 16
# A square hides the gland's proportions. This is how far their logarithms differ between a section and its slice.
_ASPECT_SPREAD = 0.15


@dataclass(frozen=True)
class Comparison:
    score: float
    """Between two comparisons of a section, the difference is about the log odds for the first."""
    likeness: float
    """How well the zones agree, from -1 to 1. It is 0 for a section without a picture."""
    tilt_deg: float
    """The further anticlockwise turn that would bring the section nearest to the slice."""


class Comparer:
    def __init__(self, method: Best, slices: dict[int, Square]) -> None:
        self._method, self._slices = method, slices
        self._rows = {index: row for row, index in enumerate(slices)}
        self._mri = method.describe(list(slices.values()), is_mri=True)

    def compare(self, sections: Sequence[Square], indices: Sequence[int]) -> list[list[Comparison]]:
        """Each of these views of a section with each of these slices."""
        described = self._method.describe(sections, is_mri=False)
        pairs = [(view, index) for view in range(len(sections)) for index in indices]
        found = []
        for start in range(0, len(pairs), _FITS_AT_ONCE):
            found += self._compare(sections, described, pairs[start : start + _FITS_AT_ONCE])
        return [found[start : start + len(indices)] for start in range(0, len(found), len(indices))]

    def _compare(self, sections: Sequence[Square], described: Glands, pairs: list[tuple[int, int]]) -> list[Comparison]:
        mri = self._mri.take([self._rows[index] for _, index in pairs])
        fits = fit_pairs(mri, described.take([view for view, _ in pairs]))
        comparisons = []
        for (view, index), code, qualities, cover in zip(pairs, fits.codes, fits.qualities, mri.cover, strict=True):
            section, on_mri = sections[view], self._slices[index]
            agreement = qualities.numpy() @ self._method.calibration_for(section).agreement
            reshaping = np.log(section.aspect / on_mri.aspect) / _ASPECT_SPREAD
            tilt_deg = _tilt_deg(code, cover, on_mri, section)
            comparisons.append(Comparison(float(agreement - reshaping**2 / 2), float(qualities[0]), tilt_deg))
        return comparisons


def _tilt_deg(code: torch.Tensor, cover: torch.Tensor, mri: Square, section: Square) -> float:
    cells = square_points(CELLS)[cover >= cover.max() / 2]
    on_mri, on_section = _as_numbers(cells, mri), _as_numbers(deform(code, cells), section)
    # Rows run downwards, so a positive angle from the MRI to the section is clockwise on screen.
    return float(np.angle(np.vdot(on_mri, on_section), deg=True))


def _as_numbers(points: torch.Tensor, square: Square) -> Array:
    """Centred points in their true proportions, as complex numbers."""
    numbers: Array = (points - points.mean(dim=0)).numpy() @ [square.aspect, 1j]
    return numbers
