import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from prosregnet.geometry.affine import affine_from, apply_affine, screen_turn
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.planes import AxialStack


def any_grid(seed):
    """Oblique, with its axes in any order and handedness."""
    generator = np.random.default_rng(seed)
    tilt = Rotation.from_rotvec(generator.uniform(-20, 20, 3), degrees=True).as_matrix()
    axes = tilt[:, generator.permutation(3)] * generator.choice([-1, 1], 3) * generator.uniform(0.4, 3, 3)
    return VolumeGrid((5, 6, 7), affine_from(axes, generator.normal(0, 50, 3)))


def voxel_places(grid):
    return apply_affine(grid.index_to_lps, np.moveaxis(np.indices(grid.shape)[::-1], 0, -1))


@pytest.mark.parametrize("seed", range(30))
def test_a_view_has_the_patients_left_on_the_right_and_anterior_up(seed):
    grid = any_grid(seed)
    stack = AxialStack(grid)
    places = stack.view(voxel_places(grid))

    assert places[0, 0, 1, 0] > places[0, 0, 0, 0]
    assert places[0, 1, 0, 1] > places[0, 0, 0, 1]
    assert (places[1, 0, 0, 2] > places[0, 0, 0, 2]) == stack.ascends
    np.testing.assert_allclose(stack.plane(2).to_lps(stack.pixel_mm * (3, 4)), places[2, 4, 3], atol=1e-9)
    assert stack.index_at(places[3, 1, 2]) == 3


@pytest.mark.parametrize("seed", range(15))
def test_a_patch_keeps_the_directions_and_lies_where_it_was_asked(seed):
    stack = AxialStack(any_grid(seed))
    patch = stack.patch_grid(range(1, 3), np.array([2.0, -1.0]), 0.1, (8, 9))

    np.testing.assert_allclose(patch.direction, stack.grid.direction)
    np.testing.assert_allclose(AxialStack(patch).view(voxel_places(patch))[1, 5, 3], stack.plane(2).to_lps([2.3, -0.5]))


def test_a_positive_turn_takes_the_right_of_the_screen_to_its_top():
    np.testing.assert_allclose(apply_affine(screen_turn(90), [1, 0]), [0, -1], atol=1e-12)
