"""The estimated and the measured error of a transform, and the margins of its targets."""

import numpy as np
from scipy.spatial.distance import cdist

from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.transform import Transform
from prosregnet.io.volumes.volume import Volume
from prosregnet.results.trus import MeasuredError
from prosregnet.trus.belief import STIFF, SUPPLE, Belief
from prosregnet.trus.checks import doubts_of_inputs, doubts_of_overlap
from prosregnet.trus.estimate import PoseAssessment
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.pose import NO_PAIRS, PointPairs, surface_error_mm

_SAME_POINT_MM = 2.0
_MARGIN_NODES = 13
_MARGIN_REACH_RADII = 2.0


def assess(
    pair: ScanPair, shown: Transform, guide: PointPairs = NO_PAIRS, landmarks: PointPairs = NO_PAIRS
) -> PoseAssessment:
    """`guide` pairs add to the belief. `landmarks` only measure."""
    turn = pair.upright_turn(shown)
    belief = pair.belief(turn)
    guided = belief.steered(guide, STIFF)
    error_mm, interval_mm = guided.surface_error_mm(shown)
    overlap, coverage = pair.overlap(np.stack([shown.affine, belief.pose.affine])).tolist()
    steered = _among(landmarks, guide)
    return PoseAssessment(
        error_mm=error_mm,
        interval_mm=interval_mm,
        from_likeliest_mm=float(surface_error_mm(shown.affine, guided.pose.affine, pair.surface_mr)),
        overlap=overlap,
        spread_mm=pair.sighting(turn).spread_mm,
        doubts=doubts_of_overlap(pair, turn, overlap, coverage) + doubts_of_inputs(pair, turn),
        measured=MeasuredError(
            landmark_errors_mm=landmarks.misses_mm(shown).tolist(),
            guide_errors_mm=_misses_left_out_mm(belief, shown, guide).tolist(),
            landmarks_that_steered=steered,
            repeated_pairs=_repeats(np.vstack([np.delete(landmarks.mr_lps, steered, axis=0), guide.mr_lps])),
        ),
    )


def margins_mm(pair: ScanPair, shown: Transform, guide: PointPairs, points_mr: Array) -> Array:
    """The radius about each point's place in the ultrasound that holds its true place at least nine times in ten."""
    belief = pair.belief(pair.upright_turn(shown)).with_pairs(guide)
    return belief.margins_mm(shown, points_mr, pair.by_contour.margin_scale)


def margin_map(pair: ScanPair, shown: Transform, guide: PointPairs) -> Volume:
    """`margins_mm` on a coarse grid in and about the MR gland."""
    reach_mm = _MARGIN_REACH_RADII * pair.gland.radius_mm
    to_gland = affine_from(2 * reach_mm / (_MARGIN_NODES - 1) * np.eye(3), -reach_mm)
    grid = VolumeGrid((_MARGIN_NODES,) * 3, pair.gland.to_mr @ to_gland)
    nodes = apply_affine(grid.index_to_lps, np.indices(grid.shape)[::-1].reshape(3, -1).T)
    return Volume(margins_mm(pair, shown, guide, nodes).reshape(grid.shape).astype(np.float32), grid)


def _misses_left_out_mm(belief: Belief, shown: Transform, guide: PointPairs) -> Array:
    """Each pair's miss when only the others steer, and never less than its miss under the transform that is shown."""
    misses_mm = guide.misses_mm(shown)
    for index, (point_mr, point_trus) in enumerate(zip(guide.mr_lps, guide.trus_lps, strict=True)):
        # A pair that was typed twice must not vouch for itself.
        others = np.linalg.norm(guide.mr_lps - point_mr, axis=1) > _SAME_POINT_MM
        blind = belief.steered(
            PointPairs(guide.mr_lps[others], guide.trus_lps[others]), SUPPLE if shown.field else STIFF
        )
        found = blind.carry(point_mr[None])[0] if shown.field else blind.pose.fixed_to_moving(point_mr)
        misses_mm[index] = max(misses_mm[index], np.linalg.norm(found - point_trus))
    return misses_mm


def _among(landmarks: PointPairs, guide: PointPairs) -> list[int]:
    same = [cdist(getattr(landmarks, side), getattr(guide, side)) <= _SAME_POINT_MM for side in ("mr_lps", "trus_lps")]
    return list(np.flatnonzero((same[0] & same[1]).any(axis=1)).tolist())


def _repeats(points_lps: Array) -> int:
    return int(np.tril(cdist(points_lps, points_lps) <= _SAME_POINT_MM, -1).any(axis=1).sum())
