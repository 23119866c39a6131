import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from prosregnet.geometry.affine import affine_from, apply_affine
from prosregnet.trus import optimizers
from prosregnet.trus.pose import QUARTER_TURNS, moved, nearest_quarter_turn, perturbed, sphere_points, surface_error_mm
from prosregnet.trus.registration import multipass
from prosregnet.trus.working.sampling import as_tensor, motions_about


def a_pose(rng):
    return affine_from(Rotation.from_rotvec(rng.normal(size=3)).as_matrix(), rng.normal(0, 50, 3))


@pytest.mark.parametrize("seed", range(5))
def test_a_turn_leaves_the_pivot_and_a_shift_is_its_own_error(seed):
    rng = np.random.default_rng(seed)
    pose, pivot = a_pose(rng), rng.normal(0, 50, 3)

    turned, shifted = moved(pose, [[0, 0, 0, 10, -20, 30], [3, 0, 4, 0, 0, 0]], pivot)

    assert apply_affine(turned, pivot) == pytest.approx(apply_affine(pose, pivot))
    assert surface_error_mm(shifted, pose, sphere_points(pivot)) == pytest.approx(5)


def test_steps_move_a_pose_alike_on_a_device():
    steps, pivot = np.array([[0, 0, 0, 0, 0, 0], [3, -2, 4, 10, -20, 30], [1, 0, 0, 0, 170, 0]]), np.array([9, -40, 70])

    found = motions_about(as_tensor(pivot), as_tensor(steps))

    assert found.numpy() == pytest.approx(moved(np.eye(4), steps, pivot), abs=1e-4)


@pytest.mark.parametrize("error_mm", [0.5, 8, 20])
def test_a_perturbation_has_the_error_asked_for(error_mm):
    rng = np.random.default_rng(1)
    pose, surface = a_pose(rng), sphere_points(rng.normal(0, 50, 3))

    found = surface_error_mm(perturbed(pose, surface, error_mm, rng), pose, surface)

    assert found == pytest.approx(error_mm, rel=0.01)


def test_every_quarter_turn_is_recognised_through_a_tilt():
    tilt = Rotation.from_rotvec([20, -15, 10], degrees=True).as_matrix()

    assert [nearest_quarter_turn(turn @ tilt) for turn in QUARTER_TURNS] == list(range(24))
    assert (QUARTER_TURNS[0] == np.eye(3)).all()


def test_multipass_averages_five_poses_within_the_papers_jitter():
    seen = []

    def metric(poses):
        seen.append(poses[0].numpy())
        return as_tensor([len(seen)])

    assert multipass(metric, torch.zeros(3))(torch.eye(4)[None]).tolist() == [3]
    assert 0 < np.abs(np.array(seen)[:, :3, 3]).max() <= 0.25
    assert 0 < np.abs(Rotation.from_matrix(np.array(seen)[:, :3, :3]).as_rotvec(degrees=True)).max() <= 1 + 1e-5


BEST = np.array([12.0, -9, 7, 15, -10, 5])


def test_evolution_scores_whole_generations_and_is_seeded():
    batches = []

    def cost(steps):
        batches.append(len(steps))
        return (steps - as_tensor(BEST)).norm(dim=1)

    first = optimizers.evolve(cost, seed=3)

    assert batches == [30] * 14
    assert (first == optimizers.evolve(cost, seed=3)).all()
    assert np.linalg.norm(first - BEST) < 12


@pytest.mark.parametrize("descend", [optimizers.bfgs, optimizers.powell])
@pytest.mark.parametrize("unit", [1e-3, 10])
def test_local_searches_reach_the_minimum_whatever_the_metrics_unit(descend, unit):
    found = descend(lambda steps: unit * np.hypot(4, np.linalg.norm(steps - BEST, axis=1)), np.zeros(6))

    assert found == pytest.approx(BEST, abs=0.5)
