"""Every figure of one pair, for the validation pairs and for cross-validation alike."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy.stats import spearmanr

from prosregnet.geometry.transform import Transform
from prosregnet.trus.assessment import assess, margins_mm
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.pose import NO_PAIRS, PointPairs, perturbed, surface_error_mm
from prosregnet.trus.registration import refine_pose, register_pair

from ..tables import print_table

POSES_PER_PAIR = 40
GUIDE_PAIRS = 2
Figures = dict[str, list[float]]


def left_out_mm(pair: ScanPair, landmarks: PointPairs) -> np.ndarray:
    """Each landmark's miss, rigid and elastic, when the others guide."""
    misses_mm = []
    for place, others in enumerate(~np.eye(len(landmarks), dtype=bool)):
        belief = register_pair(pair, guide=PointPairs(landmarks.mr_lps[others], landmarks.trus_lps[others]))
        misses_mm.append([landmarks.misses_mm(belief.transform(deformable=each))[place] for each in (False, True)])
    return np.array(misses_mm)


def measure(
    pair: ScanPair, reference: Transform, landmarks: PointPairs, rng: np.random.Generator, poses: int = POSES_PER_PAIR
) -> Figures:
    def error_mm(pose: Transform) -> float:
        return float(surface_error_mm(pose.affine, reference.affine, pair.surface_mr))

    def holds(pose: Transform) -> bool:
        low_mm, high_mm = assess(pair, pose).interval_mm
        return low_mm <= error_mm(pose) <= high_mm

    def covered(transform: Transform, guide: PointPairs, marks: PointPairs) -> list[float]:
        return list(marks.misses_mm(transform) <= margins_mm(pair, transform, guide, marks.mr_lps))

    elastic = register_pair(pair).transform(deformable=True)
    rigid = replace(elastic, field=None)
    found = assess(pair, rigid)
    others = [Transform(perturbed(reference.affine, pair.surface_mr, e, rng)) for e in rng.uniform(0, 20, poses)]
    guide = PointPairs(landmarks.mr_lps[:GUIDE_PAIRS], landmarks.trus_lps[:GUIDE_PAIRS])
    rest = PointPairs(landmarks.mr_lps[GUIDE_PAIRS:], landmarks.trus_lps[GUIDE_PAIRS:])
    guided = register_pair(pair, guide=guide).transform(deformable=True)
    changes_mm = left_out_mm(pair, landmarks) - np.column_stack(
        [landmarks.misses_mm(each) for each in (rigid, elastic)]
    )
    inside = pair.centre_mr + rng.uniform(0, 1, (len(pair.surface_mr), 1)) ** (1 / 3) * (
        pair.surface_mr - pair.centre_mr
    )
    slopes = [(elastic.field.move(inside + 0.1 * axis) - elastic.field.move(inside)) / 0.1 for axis in np.eye(3)]
    return {
        "Surface error, rigid, mm": [error_mm(rigid)],
        "Landmark error, rigid, mm": [landmarks.misses_mm(rigid).mean()],
        "Landmark error, elastic, mm": [landmarks.misses_mm(elastic).mean()],
        "Gland's volume after the elastic stage, over that before": [np.linalg.det(np.stack(slopes, axis=1)).mean()],
        "Estimate at the result, mm": [found.error_mm],
        "Results that the 90% range holds": [holds(rigid)],
        "Results flagged": [bool(found.reasons)],
        "Poses of 0 to 20 mm: mean absolute error of the estimate, mm": [
            abs(assess(pair, pose).error_mm - error_mm(pose)) for pose in others
        ],
        "Poses of 0 to 20 mm that the 90% range holds": list(map(holds, others)),
        "Margin, rigid, mm": list(margins_mm(pair, rigid, NO_PAIRS, landmarks.mr_lps)),
        "Landmarks within their margin, rigid": covered(rigid, NO_PAIRS, landmarks),
        "Margin, elastic, mm": list(margins_mm(pair, elastic, NO_PAIRS, landmarks.mr_lps)),
        "Landmarks within their margin, elastic": covered(elastic, NO_PAIRS, landmarks),
        "Two guide pairs: surface error, rigid, mm": [error_mm(guided)],
        "Two guide pairs: their own miss, rigid, mm": list(guide.misses_mm(replace(guided, field=None))),
        "Two guide pairs: their own miss, elastic, mm": list(guide.misses_mm(guided)),
        "Two guide pairs: change at the other landmarks, rigid, mm": list(
            rest.misses_mm(replace(guided, field=None)) - rest.misses_mm(rigid)
        ),
        "Two guide pairs: change at the other landmarks, elastic, mm": list(
            rest.misses_mm(guided) - rest.misses_mm(elastic)
        ),
        "All pairs but one as guides: change at that one, rigid, mm": changes_mm[:, 0].tolist(),
        "All pairs but one as guides: change at that one, elastic, mm": changes_mm[:, 1].tolist(),
        "Two guide pairs: the reference scores below the unguided result": [
            assess(pair, reference, guide).error_mm < assess(pair, rigid, guide).error_mm
        ],
        "Surface error after refining the reference, mm": [error_mm(refine_pose(pair, reference).pose)],
    }


def print_figures(columns: dict[str, list[Figures]]) -> None:
    """Means over the pairs, or over their poses or landmarks. Shares run from 0 to 1."""
    rows = defaultdict(list)
    for pairs in columns.values():
        pooled = {name: np.concatenate([each[name] for each in pairs]) for name in pairs[0]}
        for name, values in pooled.items():
            rows[name].append(f"{values.mean():.2f}")
        ranking = spearmanr(pooled["Estimate at the result, mm"], pooled["Surface error, rigid, mm"]).statistic
        rows["Rank correlation of the estimate with the truth, at results"].append(f"{ranking:.2f}")
    print_table(["", *columns], ([name, *values] for name, values in rows.items()))
