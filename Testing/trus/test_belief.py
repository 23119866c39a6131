"""Steering, verifying, refining and deforming."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from prosregnet.geometry.affine import affine_from, apply_affine
from prosregnet.geometry.transform import Transform
from prosregnet.io.volumes.volume import Volume, read_volume
from prosregnet.results.trus import MeasuredError
from prosregnet.trus.assessment import assess, margins_mm
from prosregnet.trus.carrying import onto_mr, onto_trus
from prosregnet.trus.pose import NO_PAIRS, PointPairs, surface_error_mm
from prosregnet.trus.registration import refine_pose, register_pair
from prosregnet.trus.working.contour import contour_of, distances_at
from support.fusion import fusion_phantom, phantom_landmarks, phantom_pair, phantom_scans, true_error_mm


def shifted(pose, shift_mm):
    return Transform(affine_from(np.eye(3), shift_mm) @ pose.affine)


def apart_mm(one, other):
    return float(surface_error_mm(one.affine, other.affine, phantom_pair().surface_mr))


@cache
def squeezed_pair():
    """Its ultrasound contour is a seventh flatter from front to back, and as much wider."""
    mask = read_volume(fusion_phantom().trus_gland)
    centre, squeeze = contour_of(mask).centre_lps, np.diag([1.07, 0.87, 1.07])
    about_centre = Transform(np.linalg.inv(affine_from(squeeze, centre - squeeze @ centre)))
    return phantom_pair().with_trus_gland(onto_mr(Volume(mask.array > 0, mask.grid), about_centre, mask.grid))


@pytest.mark.parametrize(
    ("landmarks_mm", "guides_mm", "steered", "verification"),
    [
        ([], [], [], "not verified"),
        ([1], [], [], "not verified"),
        ([1, 2], [], [], "good"),
        ([], [1, 2], [], "good"),
        ([0, 0], [], [0, 1], "not verified"),
        ([1, 1, 11], [], [], "fair"),
        ([1, 2], [6, 6], [], "fair"),
        ([11.9], [], [], "poor"),
    ],
)
def test_only_independent_pairs_verify(landmarks_mm, guides_mm, steered, verification):
    measured = MeasuredError(landmark_errors_mm=landmarks_mm, guide_errors_mm=guides_mm, landmarks_that_steered=steered)

    assert measured.verification == verification
    assert bool(measured.reasons) == (verification == "poor")


def test_guide_pairs_steer_to_the_truth_and_make_it_score_best():
    pair, guide, truth = phantom_pair(), phantom_landmarks(), Transform(fusion_phantom().mr_to_trus)
    unguided, guided = register_pair(pair).pose, register_pair(pair, guide=guide).pose

    assert true_error_mm(guided) < 0.6 * true_error_mm(unguided)
    assert assess(pair, truth, guide).error_mm < assess(pair, unguided, guide).error_mm
    assert assess(pair, guided, guide).state == "passed"


def test_guide_pairs_win_where_the_networks_are_far_out():
    marks = phantom_landmarks()
    guide = PointPairs(marks.mr_lps, marks.trus_lps + np.array([15, 0, 0]))

    assert guide.misses_mm(register_pair(phantom_pair(), guide=guide).pose).mean() < 2.5


def test_the_elastic_stage_meets_one_odd_guide_pair_without_dragging_the_far_side_along():
    pair, on_mr, far_mr = phantom_pair(), np.array([[0.0, 5, -18]]), np.array([0.0, -2, 18])
    unguided = register_pair(pair).transform(deformable=True)
    guide = PointPairs(on_mr, unguided.fixed_to_moving(on_mr) + np.array([0, 0, -5]))

    belief = register_pair(pair, guide=guide)

    elastic, without = belief.transform(deformable=True), replace(unguided, field=None)
    dragged_mm = [
        np.linalg.norm(a.fixed_to_moving(far_mr) - b.fixed_to_moving(far_mr))
        for a, b in ((elastic, unguided), (belief.pose, without))
    ]
    assert guide.misses_mm(elastic).max() < 0.3
    assert dragged_mm[0] < 0.5 * dragged_mm[1]


def test_a_wrong_guide_pair_cannot_vouch_for_itself_even_typed_twice():
    marks = phantom_landmarks()
    guide = PointPairs(marks.mr_lps[[0, 0]], marks.trus_lps[[0, 0]] + np.array([14, 0, 0]))
    shown = register_pair(phantom_pair(), guide=guide).transform(deformable=True)

    found = assess(phantom_pair(), shown, guide, landmarks=guide)

    assert guide.misses_mm(shown).max() < 3
    assert [reason.code for reason in found.reasons] == ["measured-error"]


@pytest.mark.parametrize("shift_mm", [(4, 0, 0), (0, -8, 0), (0, 3, 12)])
@pytest.mark.parametrize("pair", [phantom_pair, squeezed_pair])
def test_refining_never_goes_back_to_the_pose_that_was_left(pair, shift_mm):
    left = register_pair(pair()).pose
    by_hand = refined = shifted(left, shift_mm)

    for _ in range(3):
        refined = refine_pose(pair(), refined).pose

    assert apart_mm(refined, left) > 0.9 * apart_mm(by_hand, left)
    assert 0 < apart_mm(refine_pose(pair(), by_hand).pose, by_hand) < 2


def test_the_elastic_stage_meets_a_squeezed_contour_and_keeps_the_volume():
    pair, grid = squeezed_pair(), phantom_scans().trus.grid
    belief, gland = register_pair(pair), phantom_scans().mr_gland
    elastic = belief.transform(deformable=True)

    rigid_mm, elastic_mm = (
        np.abs(distances_at(pair.trus_gland.distance_mm, each.fixed_to_moving(pair.surface_mr))[0]).mean()
        for each in (belief.pose, elastic)
    )
    carried = contour_of(onto_trus(Volume(gland.array > 0, gland.grid), elastic, grid))

    assert elastic_mm < 0.6 * rigid_mm
    assert carried.volume_ml == pytest.approx(pair.mr_gland.volume_ml, rel=0.06)
    assert elastic.fixed_to_moving(pair.surface_mr) == pytest.approx(belief.carry(pair.surface_mr)[0], abs=0.2)
    assert elastic.moving_to_fixed(elastic.fixed_to_moving(pair.surface_mr)) == pytest.approx(pair.surface_mr, abs=1e-4)


def test_even_an_absurd_deformation_does_not_fold():
    deformation = register_pair(phantom_pair()).deformation
    weights = np.random.default_rng(0).normal(0, 1, len(deformation.weights))

    assert replace(deformation, weights=weights).field.size_changes().min() > 0


def test_a_margin_holds_the_error_and_grows_with_a_wrong_move():
    pair, marks = phantom_pair(), phantom_landmarks()
    pose = register_pair(pair).pose

    near_mm, far_mm = (margins_mm(pair, each, NO_PAIRS, marks.mr_lps) for each in (pose, shifted(pose, (10, 0, 0))))

    assert (marks.misses_mm(pose) < near_mm).all() and near_mm.max() < 10 < far_mm.min()


def test_a_nudge_draws_the_near_capsule_to_the_click_and_leaves_the_far_side():
    before = contour_of(phantom_pair().trus_mask())
    near, far = before.surface_lps[[before.surface_lps[:, 0].argmax(), before.surface_lps[:, 0].argmin()]]
    click = apply_affine(affine_from(np.eye(3), [5, 0, 0]), near)

    after = contour_of(phantom_pair().nudged_mask(click[None]))

    assert distances_at(after.distance_mm, np.array([click, far]))[0] == pytest.approx([0, 0], abs=1)
