"""Scoring a method's estimates through the transforms that the product would save."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from prosregnet.geometry.outlines import mask_of, region_on_plane
from prosregnet.histology.mapping.measures import dice
from prosregnet.histology.mapping.registration import transform_of
from prosregnet.histology.methods.interface import SquareMap

from .cases import Patient

_RESAMPLES = 10_000


@dataclass(frozen=True)
class Score:
    patient: str
    section: str
    error_mm: float
    """The mean distance on the MRI between the interior points and their partners; NaN where there are none."""
    dice: float
    folds: bool
    round_trip_px: float
    """The most by which a vertex of the outline or an interior point misses itself, going to the MRI and back."""


def score_patient(patient: Patient, estimates: Sequence[SquareMap]) -> list[Score]:
    mri, glands = patient.inputs.mri, {section.id: section.gland for section in patient.inputs.sections}
    scores = []
    for section, estimate in zip(patient.sections, estimates, strict=True):
        transform = transform_of(estimate, section.pair, mri.stack.plane(section.index))
        errors_mm = np.linalg.norm(transform.section_to_mri(section.section_xy) - section.mri_lps, axis=1)
        warped = mask_of(region_on_plane(glands[section.id], transform), mri.stack.size, mri.stack.pixel_to_plane)
        probes = np.concatenate([section.section_xy, shapely.get_coordinates(glands[section.id])])
        misses_px = np.linalg.norm(transform.mri_to_section(transform.section_to_mri(probes)) - probes, axis=1)
        scores.append(
            Score(
                patient.name,
                section.id,
                error_mm=float(errors_mm.mean()) if errors_mm.size else np.nan,
                dice=float(dice(warped, mri.stack.view(mri.gland)[section.index])),
                folds=bool(transform.field.size_changes().min() <= 0),
                round_trip_px=float(misses_px.max()),
            )
        )
    return scores


def interior_error_mm(scores: Sequence[Score]) -> float:
    return float(np.nanmean([score.error_mm for score in scores]))


def paired_difference_mm(ours: Sequence[Score], theirs: Sequence[Score]) -> tuple[float, float, float]:
    """Our error less theirs over the same sections, and its 95% interval from resampling whole patients."""
    differences = np.array([one.error_mm - other.error_mm for one, other in zip(ours, theirs, strict=True)])
    marked = ~np.isnan(differences)
    patient_of = np.unique(np.array([score.patient for score in ours])[marked], return_inverse=True)[1]
    sums, counts = np.bincount(patient_of, differences[marked]), np.bincount(patient_of)
    drawn = np.random.default_rng(0).integers(len(sums), size=(_RESAMPLES, len(sums)))
    low, high = np.percentile(sums[drawn].sum(axis=1) / counts[drawn].sum(axis=1), [2.5, 97.5])
    return float(differences[marked].mean()), float(low), float(high)
