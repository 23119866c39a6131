import numpy as np
import pytest
import shapely
import SimpleITK as sitk
from scipy import ndimage

from prosregnet.geometry.affine import affine_from, apply_affine, screen_turn
from prosregnet.geometry.fields import Field
from prosregnet.geometry.slide_transform import Piece, SlideTransform
from prosregnet.io.transforms.itk import read_transform, write_transform


def random_transform(seed):
    rng = np.random.default_rng(seed)
    linear = np.diag([rng.choice([-1, 1]), 1]) * rng.uniform(0.5, 2)
    affine = screen_turn(rng.uniform(0, 360)) @ affine_from(linear, rng.normal(0, 500, 2))
    bumps = ndimage.gaussian_filter(rng.normal(0, 40, (30, 40, 2)), (2, 2, 0))
    warp = Field.regular((-50.0, 20.0), 40.0, np.pad(bumps, ((1, 1), (1, 1), (0, 0))))
    return SlideTransform(affine, warp), rng.uniform(-300, 1900, (200, 2))


@pytest.mark.parametrize("seed", range(5))
def test_points_come_back_from_the_moving_slide(seed):
    transform, points = random_transform(seed)

    np.testing.assert_allclose(transform.moving_to_fixed(transform.fixed_to_moving(points)), points, atol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_itk_maps_points_through_the_saved_file_as_we_do(seed, tmp_path):
    transform, points = random_transform(seed)
    write_transform(transform, tmp_path / "transform.h5")
    saved, expected = sitk.ReadTransform(tmp_path / "transform.h5"), transform.fixed_to_moving(points)

    np.testing.assert_allclose([saved.TransformPoint(point) for point in points.tolist()], expected, atol=1e-6)
    np.testing.assert_allclose(
        SlideTransform.of(read_transform(tmp_path / "transform.h5", 2)).fixed_to_moving(points), expected
    )


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_stated_flip_and_rotation_lay_the_moving_slide_on_the_fixed_one(mirrored):
    moving_to_fixed = screen_turn(112) @ affine_from(np.diag([-2 if mirrored else 2, 2]))
    transform = SlideTransform(np.linalg.inv(moving_to_fixed))

    assert (transform.mirrored, transform.rotation_deg, transform.scale) == pytest.approx((mirrored, 112, 0.5))


@pytest.mark.parametrize("count", [1, 2, 3])
def test_up_to_three_point_pairs_are_met_exactly(count):
    transform, _ = random_transform(count)
    fixed = np.array([[100.0, 100], [900, 200], [400, 800]])[:count]
    moving = apply_affine(transform.affine, fixed + np.array([[30, -5], [-12, 8], [4, 25]])[:count])

    np.testing.assert_allclose(transform.through(fixed, moving).fixed_to_moving(fixed), moving, atol=1e-6)


def two_pieces():
    """The right piece has moved to below the left one."""
    moved = SlideTransform(affine_from(np.eye(2), (-600, 500)))
    boxes = shapely.box(0, 0, 400, 400), shapely.box(600, 0, 900, 300)
    return SlideTransform.joining([Piece(boxes[0], SlideTransform.of()), Piece(boxes[1], moved)])


def test_points_go_with_their_own_piece_both_ways_and_after_saving():
    transform = SlideTransform.from_values(two_pieces().as_values())
    fixed, moving = [[100, 100], [700, 100], [910, 310]], [[100, 100], [100, 600], [310, 810]]

    np.testing.assert_allclose(transform.fixed_to_moving(fixed), moving)
    np.testing.assert_allclose(transform.as_one_field().fixed_to_moving(fixed), moving, atol=1e-6)
    np.testing.assert_allclose(transform.moving_to_fixed(moving), fixed)


def test_an_outline_over_two_pieces_is_cut_between_them():
    carried = two_pieces().carry(shapely.box(300, 100, 700, 200), "fixed")

    assert carried.equals(shapely.box(300, 100, 400, 200) | shapely.box(0, 600, 100, 700))


@pytest.mark.parametrize("seed", range(3))
def test_a_chain_of_transforms_maps_as_its_links_do(seed):
    bend, _ = random_transform(seed)
    shift = SlideTransform(affine_from(np.eye(2), (30, 40)))
    points = np.random.default_rng(seed).uniform(100, 250, (40, 2)) + np.repeat([[0, 0], [550, 0]], 20, axis=0)
    for first, second in ((shift, bend), (bend, shift), (two_pieces(), bend), (shift, two_pieces())):
        expected = second.fixed_to_moving(first.fixed_to_moving(points))

        np.testing.assert_allclose(first.then(second).fixed_to_moving(points), expected, atol=0.5)
