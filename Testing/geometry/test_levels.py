import numpy as np
import pytest
import shapely
from scipy.spatial.transform import Rotation

from prosregnet.geometry.affine import affine_from, apply_affine, pixel_centres
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.levels import Level
from prosregnet.geometry.planes import AxialStack, SlicePlane


def stored_any_way(generator):
    """A grid about the origin, tilted, with its axes in any order and direction."""
    order, signs = generator.permutation(3), generator.choice([-1, 1], 3)
    axes = Rotation.from_rotvec(generator.normal(0, 0.1, 3)).as_matrix() @ np.diag([0.8, 0.8, 2.0])[:, order] * signs
    size = np.array([60, 64, 24])[order]
    grid = VolumeGrid(tuple(size.tolist()), affine_from(axes, -axes @ (size - 1) / 2))
    return grid, apply_affine(grid.index_to_lps, np.moveaxis(np.indices(grid.shape)[::-1], 0, -1))


def slanted(generator, height_mm=0.0):
    axes = Rotation.from_rotvec([*generator.normal(0, 0.2, 2), 0]).as_matrix()
    return Level(SlicePlane(affine_from(axes, axes[:, 2] * height_mm)), 4.5)


@pytest.mark.parametrize("seed", range(6))
def test_a_level_reads_a_volume_at_its_own_points(seed):
    generator = np.random.default_rng(seed)
    (grid, lps), slope = stored_any_way(generator), generator.normal(size=3)
    for level in (slanted(generator), Level.of_slice(AxialStack(grid), 11)):
        raster = level.raster(grid)
        places = level.plane.to_lps(apply_affine(raster.pixel_to_plane, pixel_centres(*raster.size)))
        near = np.linalg.norm(places, axis=-1) < 15

        assert near.sum() > 500
        np.testing.assert_allclose(level.sample(lps @ slope, grid)[near], (places @ slope)[near], atol=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_touching_levels_fill_their_slab_once_on_the_right_side(seed):
    grid, lps = stored_any_way(np.random.default_rng(seed))
    counts = np.zeros(grid.shape, int)
    for height_mm in (-4.5, 0, 4.5):
        level, painted = slanted(np.random.default_rng(seed), height_mm), np.zeros(grid.shape, bool)
        raster = level.raster(grid)
        level.paint(painted, grid, raster.mask_of(shapely.box(2, -8, 14, 8)), raster)
        counts += painted

    assert counts.max() == 1
    assert counts.sum() * grid.spacing_mm.prod() == pytest.approx(12 * 16 * 13.5, rel=0.1)
    np.testing.assert_allclose(level.plane.from_lps(lps[counts > 0].mean(axis=0)), [8, 0], atol=0.5)


def test_two_pictures_share_a_level():
    grid = stored_any_way(np.random.default_rng(0))[0]
    level, painted = Level.of_slice(AxialStack(grid), 5), np.zeros(grid.shape, bool)
    halves = [level.raster(grid).mask_of(shapely.box(left, 5, left + 10, 20)) for left in (5, 25)]
    for half in halves:
        level.paint(painted, grid, half, level.raster(grid))

    assert np.array_equal(level.sample(painted, grid), halves[0] | halves[1]) and painted.sum() == np.sum(halves)
