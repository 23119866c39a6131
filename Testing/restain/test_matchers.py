import cv2
import numpy as np
import pytest

from prosregnet.geometry.affine import affine_from, screen_turn
from prosregnet.phantoms.restaining import smooth_noise
from prosregnet.restain.matching.matchers import MATCHERS, match_shift


def texture(seed):
    return 100 + 30 * smooth_noise((128, 128), 4, np.random.default_rng(seed))


def moved(patch, offset_xy, angle_deg=0.0):
    turn = screen_turn(-angle_deg)[:2, :2]
    matrix = affine_from(turn, np.add(63.5, offset_xy) - turn @ (63.5, 63.5))
    return cv2.warpAffine(patch, matrix[:2], (128, 128), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


@pytest.mark.parametrize("name", MATCHERS)
@pytest.mark.parametrize(("offset_xy", "angle_deg"), [((2.4, -1.7), 0.0), ((-1.5, 0.6), 2.0)])
def test_each_matcher_finds_the_offset_and_angle_whatever_the_contrast(name, offset_xy, angle_deg):
    match = MATCHERS[name](texture(0), 0.4 * moved(texture(0), offset_xy, angle_deg) + 20)

    assert match.is_distinct
    assert match.offset_xy == pytest.approx(offset_xy, abs=0.25)
    assert np.degrees(match.angle_rad) == pytest.approx(angle_deg, abs=0.5)


@pytest.mark.parametrize("name", MATCHERS)
def test_no_matcher_is_sure_of_unrelated_patches(name):
    matches = [MATCHERS[name](texture(seed), texture(seed + 10)) for seed in range(5)]

    assert not any(match and match.is_distinct for match in matches)


def test_reversed_contrast_matches_too():
    match = match_shift(texture(0), 255 - moved(texture(0), (20.0, -9.5)))

    assert match.offset_xy == pytest.approx((20.0, -9.5), abs=0.25)
