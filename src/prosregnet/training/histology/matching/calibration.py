"""Trying the default method on patients that it has not seen, and learning from that how far to trust a fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import optimize

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.histology.inputs.preparation import Orientation
from prosregnet.histology.methods.best import Best
from prosregnet.histology.methods.fitting.calibration import Calibration, error_terms
from prosregnet.histology.methods.fitting.fit import fit_pairs
from prosregnet.networks.arrays import fetched
from prosregnet.networks.histology.deformation import deform
from prosregnet.training.histology.matching.pair_variants import redrawn, reoriented
from prosregnet.training.histology.matching.point_pairs import MatchedPair

_SHOWN = ("picture", "mask")
_OUTLINES = ("given", "freehand")
# Keeps the weights finite when a small training set has no wrong flip at all.
_RIDGE = 0.003
# Even redrawn, the training outlines echo the sections' more than a radiologist's do. On phantoms, whose outlines do
# not, the fitted weights were confidently wrong, so textures are made to count more and the outline's misfit less.
_TRUST = (2, 2.5, 1, 1 / 3)


@dataclass(frozen=True, eq=False)
class Trial:
    shown: str
    outline: str
    advantage: Array
    """The qualities of the fit, less those of the fit to the mirrored section."""
    error_terms: Array
    errors_mm: Array
    """At the interior points."""


def trials_of(given: MatchedPair, method: Best, generator: np.random.Generator) -> Iterator[Trial]:
    for outline, matched in zip(_OUTLINES, (given, redrawn(given, generator)), strict=True):
        pair = matched.pair
        mri = method.describe([pair.mri], is_mri=True).take([0, 0])
        sections = method.describe([pair.section, reoriented(pair.section, Orientation(flip=True))], is_mri=False)
        on_mri, on_section = matched.on_mri[matched.interior], matched.on_section[matched.interior]
        for shown in _SHOWN:
            fits = fit_pairs(mri, sections._replace(cover=sections.cover * (shown == "picture")))
            right, mirror = fetched(fits.qualities)
            landed = _inverse(fetched(fits.codes[0]), on_section)
            terms = error_terms(landed, fetched(fits.belief.shift_covariances()[0]), right, pair.mri.unit)
            errors_mm = np.linalg.norm((landed - on_mri) @ pair.mri.to_frame[:2, :2].T, axis=1)
            yield Trial(shown, outline, right - mirror, terms, errors_mm)


def calibrate(trials: Sequence[Trial]) -> dict[str, Calibration]:
    return {shown: _calibration([each for each in trials if each.shown == shown]) for shown in _SHOWN}


def summary_rows(trials: Sequence[Trial]) -> tuple[list[str], list[list[str | float]]]:
    calibrations = calibrate(trials)
    rows: list[list[str | float]] = []
    for shown, outline in product(_SHOWN, _OUTLINES):
        own = [each for each in trials if (each.shown, each.outline) == (shown, outline)]
        error_mm = np.mean([each.errors_mm.mean() for each in own if each.errors_mm.size])
        flips_right = np.mean([each.advantage @ calibrations[shown].agreement > 0 for each in own])
        rows.append([shown, outline, round(float(error_mm), 3), round(float(flips_right), 3)])
    return ["section", "mri_outline", "interior_error_mm", "share_of_flips_right"], rows


def _calibration(trials: Sequence[Trial]) -> Calibration:
    # Flips are weighed on freehand outlines alone: outlines that were derived from the sections give the side away.
    advantages = np.array([each.advantage for each in trials if each.outline == "freehand"], float)
    terms = np.concatenate([each.error_terms for each in trials]).astype(float)
    errors_mm = np.concatenate([each.errors_mm for each in trials])
    if not errors_mm.size:
        raise InputError('No landmarks.csv has a point whose kind is "interior". Mark those away from the capsule so.')

    def logistic_loss(weights: Array) -> float:
        return float(np.logaddexp(0, -advantages @ weights).sum() + _RIDGE * weights @ weights)

    def gamma_loss(weights: Array) -> float:
        return float(np.mean(terms @ weights + errors_mm * np.exp(-terms @ weights)))

    return Calibration(
        agreement=(_TRUST * optimize.minimize(logistic_loss, np.zeros(advantages.shape[1])).x).tolist(),
        error=optimize.minimize(gamma_loss, np.zeros(terms.shape[1])).x.tolist(),
    )


def _inverse(code: Array, on_section: Array) -> Array:
    on_mri = on_section.copy()
    for _ in range(20):
        on_mri += 0.6 * (on_section - deform(code, on_mri))
    return on_mri
