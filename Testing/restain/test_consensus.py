import numpy as np
import pytest
from scipy.stats import gaussian_kde

from prosregnet.geometry.affine import affine_from, apply_affine, pixel_centres, screen_turn
from prosregnet.restain.matching.consensus import fit_correction, kernel_density, regress_across_levels
from prosregnet.restain.matching.patches import PatchMatches

CENTRES = 200 * pixel_centres(6, 6).reshape(-1, 2)


def matches_of(offsets, downsample=1.0, centres=CENTRES):
    count = len(centres)
    offsets = np.broadcast_to(offsets, (count, 2)).astype(float)
    return PatchMatches(downsample, 64, centres, offsets, np.zeros(count), np.ones(count), np.ones(count, bool))


def test_the_density_has_scotts_bandwidth():
    samples = np.random.default_rng(0).normal(size=(300, 1))
    expected = gaussian_kde(samples.T, "scott")(samples.T)

    np.testing.assert_allclose(kernel_density(samples), expected / expected.max(), atol=0.03)


def test_density_weights_discount_stray_offsets():
    offsets = np.random.default_rng(0).normal((5, -3), 0.2, CENTRES.shape)
    offsets[:3] = [(40, 30), (25, -35), (60, 5)]

    assert np.abs(offsets.mean(axis=0) - (5, -3)).max() > 2
    assert regress_across_levels([matches_of(offsets)])[:2, 2] == pytest.approx((5, -3), abs=0.2)


def test_the_regression_is_the_line_through_the_levels_own_offsets():
    levels = [matches_of((8, 0), 4.0), matches_of((10, 0), 2.0), matches_of((11, 0), 1.0)]
    (slope,) = np.linalg.lstsq([[1 / 4], [1 / 2], [1]], [8 / 4, 10 / 2, 11], rcond=None)[0]

    assert regress_across_levels(levels)[:2, 2] == pytest.approx((slope, 0))


@pytest.mark.parametrize("seed", range(5))
def test_the_affine_fit_survives_a_third_of_wrong_patches(seed):
    rng = np.random.default_rng(seed)
    truth = affine_from(np.eye(2) + rng.normal(0, 0.001, (2, 2)), rng.normal(0, 5, 2)) @ screen_turn(0.5)
    offsets = apply_affine(truth, CENTRES) - CENTRES + rng.normal(0, 0.1, CENTRES.shape)
    offsets[rng.permutation(36)[:12]] = rng.uniform(-30, 30, (12, 2))
    found = fit_correction(matches_of(offsets))

    np.testing.assert_allclose(apply_affine(found, CENTRES), apply_affine(truth, CENTRES), atol=0.3)


def test_patches_along_a_needle_core_do_not_shear_the_slide():
    rng = np.random.default_rng(0)
    centres = np.column_stack([np.linspace(0, 2000, 20), rng.normal(0, 0.5, 20)])
    found = fit_correction(matches_of(rng.normal((4, 2), 0.3, (20, 2)), centres=centres))

    np.testing.assert_allclose(found[:2, :2], np.eye(2), atol=0.002)
