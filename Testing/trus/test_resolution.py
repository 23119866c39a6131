import numpy as np
import pytest
from scipy import ndimage

from prosregnet.geometry.affine import affine_from, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.volumes.volume import Volume
from prosregnet.trus.pose import QUARTER_TURNS, middle_of
from prosregnet.trus.working.contour import contour_of
from prosregnet.trus.working.resolution import prepare_scan, to_working_grid
from prosregnet.trus.working.sampling import Sampler, as_tensor
from support.fusion import phantom_scans


def any_grid(seed):
    rng = np.random.default_rng(seed)
    spacing_mm = rng.permutation([0.7, 1.1, 2.5])
    axes = QUARTER_TURNS[rng.integers(24)] * rng.choice([-1, 1], 3) * spacing_mm
    return VolumeGrid(tuple((50 / spacing_mm).astype(int).tolist()), affine_from(axes, rng.normal(0, 40, 3)))


def voxels_lps(grid):
    return apply_affine(grid.index_to_lps, np.moveaxis(np.indices(grid.shape)[::-1], 0, -1))


@pytest.mark.parametrize("seed", range(8))
def test_values_keep_their_place_in_the_patient_however_the_axes_are_stored(seed):
    grid, slope = any_grid(seed), np.array([1.0, -2.0, 3.0])
    points = middle_of(grid) + np.random.default_rng(seed).uniform(-15, 15, (20, 3))

    working = to_working_grid(Volume(voxels_lps(grid) @ slope, grid))

    assert working.grid.index_to_lps[:3, :3] == pytest.approx(1.5 * np.eye(3))
    assert Sampler(working)(as_tensor(points)).numpy() == pytest.approx(points @ slope, abs=0.35)  # 0.1 mm


@pytest.mark.parametrize("seed", range(3))
def test_a_ball_has_its_centre_volume_and_surface(seed):
    grid = any_grid(seed)
    centre = middle_of(grid) + np.array([4, -3, 2])

    contour = contour_of(Volume(np.linalg.norm(voxels_lps(grid) - centre, axis=-1) < 15, grid))

    assert contour.centre_lps == pytest.approx(centre, abs=0.2)
    assert contour.volume_ml == pytest.approx(14.14, rel=0.03)
    radii_mm = np.linalg.norm(contour.surface_lps - centre, axis=1)
    assert radii_mm.mean() == pytest.approx(15, abs=0.2)
    assert radii_mm == pytest.approx(15, abs=2)  # half a stored slice and half a working voxel


def test_missing_values_are_black_on_a_scale_below_zero():
    trus = phantom_scans().trus
    decibels = np.where(trus.array == 0, np.nan, trus.array - 300.0)

    found, clean = (prepare_scan(volume, 4.0).volume.array for volume in (Volume(decibels, trus.grid), trus))

    assert np.abs(found - clean).max() < 0.05


@pytest.mark.parametrize("role", ["mr", "trus"])
def test_only_the_missing_blur_is_added(role):
    sharp = to_working_grid(getattr(phantom_scans(), role))

    added_mm = [
        prepare_scan(Volume(ndimage.gaussian_filter(sharp.array, blur_mm / 1.5), sharp.grid), 4.0).added_blur_mm
        for blur_mm in (0, 1.5, 4)
    ]

    assert 4 >= added_mm[0] > 2.8
    assert added_mm[0] > added_mm[1] > added_mm[2] == 0
