"""A study's sensitivities and positive predictive values, with intervals from resampling its patients."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest

from prosregnet.findings.detection import Status
from prosregnet.findings.sectors import zone_of
from prosregnet.findings.tables import CaseFindings, LesionRow
from prosregnet.geometry.affine import Array

UNITS, SENSITIVITY, PPV = ("lesion", "patient", "sector"), "sensitivity", "positive predictive value"
RESAMPLES = 2000
_SIZES_ML = {"Under 0.2 mL": 0.2, "0.2 to 0.5 mL": 0.5, "0.5 to 1 mL": 1.0, "1 mL or more": np.inf}
_ZONES = {"PZ": "Peripheral zone", "TZ": "Transition zone", "CZ": "Central zone", "AS": "Anterior stroma"}
STRATA = {
    "Overall": ["All", "Significant cancer", "Index lesion"],
    "Grade": [*(f"Grade group {group}" for group in range(1, 6)), "Ungraded"],
    "Size": list(_SIZES_ML),
    "Zone": list(_ZONES.values()),
    "PI-RADS": [*(f"PI-RADS {n}" for n in range(1, 6)), "Unscored", *(f"PI-RADS {n} or more" for n in (3, 4))],
}

_Outcome = tuple[str, bool]
"""A stratum, and whether the MRI was right."""


@dataclass(frozen=True)
class Proportion:
    hits: int
    total: int
    low: float
    high: float
    """The ends of the 95% interval."""

    @property
    def value(self) -> float:
        return self.hits / self.total


def proportions(cases: Sequence[CaseFindings]) -> dict[tuple[str, str, str], Proportion]:
    """By unit, measure and stratum, for those that have any members."""
    counts: dict[tuple[str, str, str], Array] = defaultdict(lambda: np.zeros((len(cases), 2)))
    for patient, case in enumerate(cases):
        for unit, measure, outcomes in _outcomes(case):
            for stratum, hit in outcomes:
                counts[unit, measure, stratum][patient] += hit, 1
    if not counts:
        return {}
    draws = np.random.default_rng(0).multinomial(len(cases), np.full(len(cases), 1 / len(cases)), RESAMPLES)
    return {key: _proportion(each, draws.astype(float)) for key, each in counts.items()}


def _proportion(counts: Array, draws: Array) -> Proportion:
    hits, total = counts.sum(axis=0).astype(int).tolist()
    resampled = draws @ counts
    resampled = resampled[resampled[:, 1] > 0]
    low, high = np.percentile(resampled[:, 0] / resampled[:, 1], [2.5, 97.5])
    if np.isclose(low, high):  # Resampling patients who all agree would claim certainty.
        patients = int(np.count_nonzero(counts[:, 1]))
        share = hits / total * patients
        low = binomtest(int(np.floor(share)), patients).proportion_ci(method="wilson").low
        high = binomtest(int(np.ceil(share)), patients).proportion_ci(method="wilson").high
    return Proportion(hits, total, float(low), float(high))


def _outcomes(case: CaseFindings) -> Iterator[tuple[str, str, Iterator[_Outcome]]]:
    foci = [row for row in case.lesions if not row.on_mri]
    judged = [row for row in case.lesions if row.status in (Status.CONFIRMED, Status.FALSE_POSITIVE)]
    for focus in foci:
        yield "lesion", SENSITIVITY, _seen(case, [focus], case.named(focus.matches), focus.status is Status.DETECTED)
    for lesion in judged:
        yield "lesion", PPV, _borne_out([lesion], case.named(lesion.matches), lesion.status is Status.CONFIRMED)
    if foci:
        yield "patient", SENSITIVITY, _patient_seen(case, foci)
    if judged:
        found = case.named([name for lesion in judged for name in lesion.matches])
        yield "patient", PPV, _borne_out(judged, found, any(each.status is Status.CONFIRMED for each in judged))
    for row in case.sectors:
        held, lesions, zone = case.named(row.foci), case.named(row.mri_lesions), zone_of(row.sector)
        if held:
            near = lesions or case.named([name for focus in held for name in focus.matches])
            yield "sector", SENSITIVITY, _seen(case, held, near, row.status is Status.DETECTED, zone)
        if lesions and row.status is not Status.NOT_SAMPLED:
            near = held or case.named([name for lesion in lesions for name in lesion.matches])
            yield "sector", PPV, _borne_out(lesions, near, row.status is not Status.FALSE_POSITIVE, zone)


def _seen(
    case: CaseFindings, foci: Sequence[LesionRow], lesions: Sequence[LesionRow], hit: bool, zone: str | None = None
) -> Iterator[_Outcome]:
    """Of something that holds these foci, and goes by the worst of them. `lesions` are what the MRI shows of it."""
    worst = max(foci, key=lambda row: (row.index_lesion, row.grade_group or 0, row.volume_mm3))
    grade = f"Grade group {worst.grade_group}" if worst.grade_group else "Ungraded"
    strata = ["All", grade, _size_of(worst), _ZONES[zone or worst.zone]]
    strata += ["Significant cancer"] * any(row.significant for row in foci) + ["Index lesion"] * worst.index_lesion
    yield from ((stratum, hit) for stratum in strata)
    # A score belongs to the MRI's lesions, so it can only choose which of those count.
    if all(row.pi_rads for row in case.lesions if row.on_mri):
        for least in (3, 4):
            yield f"PI-RADS {least} or more", hit and any((row.pi_rads or 0) >= least for row in lesions)


def _patient_seen(case: CaseFindings, foci: Sequence[LesionRow]) -> Iterator[_Outcome]:
    """Seen when any focus is; for significant cancer and the index lesion, when one of those is."""
    detected = [row for row in foci if row.status is Status.DETECTED]
    own = {
        "Significant cancer": any(row.significant for row in detected),
        "Index lesion": any(row.index_lesion for row in detected),
    }
    lesions = case.named([name for focus in detected for name in focus.matches])
    return ((stratum, own.get(stratum, hit)) for stratum, hit in _seen(case, foci, lesions, bool(detected)))


def _borne_out(
    lesions: Sequence[LesionRow], foci: Sequence[LesionRow], hit: bool, zone: str | None = None
) -> Iterator[_Outcome]:
    """Of something that holds these MRI lesions, and goes by the most suspicious. `foci` are what was found there."""
    worst = max(lesions, key=lambda row: (row.pi_rads or 0, row.volume_mm3))
    strata = ["All", _size_of(worst), _ZONES[zone or worst.zone]]
    strata += [f"PI-RADS {worst.pi_rads}" if worst.pi_rads else "Unscored"]
    strata += [f"PI-RADS {least} or more" for least in (3, 4) if (worst.pi_rads or 0) >= least]
    yield from ((stratum, hit) for stratum in strata)
    significant = hit and any(row.significant for row in foci)
    if significant or not hit or all(row.significant is not None for row in foci):
        yield "Significant cancer", significant


def _size_of(row: LesionRow) -> str:
    return next(name for name, below_ml in _SIZES_ML.items() if row.volume_mm3 < 1000 * below_ml)
