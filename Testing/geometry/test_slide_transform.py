import numpy as np
import pytest
import SimpleITK as sitk
from scipy import ndimage

from prosregnet.geometry.affine import affine_from, apply_affine, screen_turn
from prosregnet.geometry.fields import Field
from prosregnet.geometry.slide_transform import SlideTransform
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
