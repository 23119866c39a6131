import numpy as np
import pytest
import shapely

from prosregnet.geometry.outlines import clumps_of, mask_of, union_of, without


def discs(seed):
    random = np.random.default_rng(seed)
    return shapely.buffer(shapely.points(random.uniform(-2, 30, (150, 2))), random.exponential(0.5, 150), quad_segs=2)


@pytest.mark.parametrize("seed", range(3))
def test_the_quick_union_is_the_plain_one_and_its_clumps_are_tight(seed):
    region = union_of(discs(seed))
    clumps = [shapely.get_parts(clump) for clump in clumps_of(region, 4)]

    assert (region ^ shapely.union_all(discs(seed))).area < 1e-9
    assert len(clumps) < sum(map(len, clumps)) == len(region.geoms)
    assert max(shapely.distance(parts[:, None].copy(), parts).max() for parts in clumps) <= 4


@pytest.mark.parametrize("seed", range(3))
def test_a_mask_agrees_with_shapely_through_holes_islands_and_the_grids_edge(seed):
    region = union_of([shapely.Point(15, 15).buffer(17).difference(union_of(discs(seed)).buffer(0.3)), *discs(seed)])
    region = shapely.MultiPolygon([part for part in region.geoms if part.buffer(-0.2).area])
    x, y = np.meshgrid(np.arange(120) / 4, np.arange(100) / 4)

    mask = mask_of(region, (120, 100), np.diag([0.25, 0.25, 1]))

    assert 0.3 < mask.mean() < 0.95
    np.testing.assert_array_equal(mask, shapely.contains_xy(region, x, y))


def test_a_mask_has_the_centres_inside_and_a_pixel_for_each_speck_on_the_grid():
    region = union_of([shapely.box(-3, 0.5, 1.5, 2.5), shapely.box(4.1, 3.1, 4.2, 3.2), shapely.box(9, 9, 9.2, 9.2)])

    assert np.argwhere(mask_of(region, (6, 5), np.eye(3))).tolist() == [[1, 0], [1, 1], [2, 0], [2, 1], [3, 4]]
    assert not mask_of(union_of([]), (6, 5), np.eye(3)).any()


def test_a_difference_taken_part_by_part_is_the_whole_overlays():
    first, second = union_of(discs(0)), union_of(discs(1))
    large = shapely.Point(15, 15).buffer(9, quad_segs=64)

    for region, other in [(first, second), (first, large), (large, first), (first, first), (first, shapely.Polygon())]:
        rest = without(region, other)

        assert rest.is_valid
        assert rest.symmetric_difference(region.difference(other)).area < 1e-9
