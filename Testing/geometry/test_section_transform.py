import numpy as np
import pytest
import shapely

from prosregnet.geometry.corrections import REACH_MM, FoldError, apply_corrections
from prosregnet.geometry.fields import Field
from prosregnet.geometry.outlines import mask_of, region_of, region_on_section
from prosregnet.geometry.planes import SlicePlane
from prosregnet.geometry.section_transform import SectionTransform

GLAND_MM = shapely.Point(0, 0).buffer(22)


def wavy(seed):
    phases = np.random.default_rng(seed).uniform(0, 6, 2)
    return lambda points: (points + 1.5 * np.sin(points[..., ::-1] / 7 + phases)) @ [[-9, 3], [2, 11]] + 400


def transform_of(seed):
    return SectionTransform.sampled_from(wavy(seed), SlicePlane(np.eye(4)), GLAND_MM.bounds)


def correct(transform, pairs_mm):
    """Each pair is where a section point now lands, and where it should."""
    landed, wanted = np.array(pairs_mm, float).transpose(1, 0, 2)
    gland = region_on_section(GLAND_MM, transform)
    return apply_corrections(transform, transform.plane_to_section(landed), transform.plane.to_lps(wanted), gland)


@pytest.mark.parametrize("seed", range(5))
def test_a_sampled_mapping_is_kept_over_the_gland_and_inverts_everywhere(seed):
    transform = transform_of(seed)
    points = np.random.default_rng(seed).uniform(-22, 22, (500, 2))

    assert np.abs(transform.plane_to_section(points) - wavy(seed)(points)).max() < 0.05
    assert np.abs(transform.section_to_plane(transform.plane_to_section(4 * points)) - 4 * points).max() < 1e-5
    assert transform.field.size_changes().min() > 0


def test_one_node_pushed_past_its_neighbour_is_a_fold():
    shifts = np.zeros((5, 5, 2))
    shifts[2, 2, 0] = 1.2

    assert Field.regular(np.zeros(2), 1.0, shifts).size_changes().min() < 0


@pytest.mark.parametrize("seed", range(5))
def test_a_mask_survives_the_trip_through_polygons(seed):
    mask = np.random.default_rng(seed).random((30, 40)) < 0.45
    region = region_of(mask)

    assert region.is_valid
    np.testing.assert_array_equal(mask_of(region, (40, 30), np.eye(3)), mask)


def test_a_focus_smaller_than_a_pixel_keeps_one():
    assert np.argwhere(mask_of(shapely.Point(3.3, 1.7).buffer(0.05), (6, 6), np.eye(3))).tolist() == [[2, 3]]


@pytest.mark.parametrize("seed", range(5))
def test_corrections_land_and_the_outline_stays(seed):
    automatic = transform_of(seed)
    landed = np.array([[0, 0], [12, 3], [-9, -10], [-6, 13]])
    wanted = landed + np.random.default_rng(seed).uniform(-2.5, 2.5, (4, 2))
    corrected = correct(automatic, np.stack([landed, wanted], axis=1))
    outline = shapely.get_coordinates(GLAND_MM)

    assert np.abs(corrected.section_to_plane(automatic.plane_to_section(landed)) - wanted).max() < 0.05
    assert np.abs(corrected.section_to_plane(automatic.plane_to_section(outline)) - outline).max() < 0.05
    assert corrected.field.size_changes().min() > 0


def test_a_correction_on_the_outline_moves_it_there_only():
    automatic = transform_of(0)
    corrected = correct(automatic, [[(22, 0), (24, 0)]])
    probes = np.array([[21.9, 2], [0, 22], [22 - 1.5 * REACH_MM, 0]])
    moves = np.linalg.norm(corrected.section_to_plane(automatic.plane_to_section(probes)) - probes, axis=1)

    assert moves[0] > 1.2
    assert moves[1:].max() < 0.05


@pytest.mark.parametrize(
    "pairs_mm",
    [
        [[(-4, 0), (4, 0)], [(4, 0), (-4, 0)]],
        [[(0, 0), (2, 0)], [(0, 0), (-2, 0)]],
        [[(-3, 0), (0, 0)], [(3, 0), (0, 0)]],
        [[(0, 0), (35, 0)]],
        [[(0, 0), (500, 0)]],
    ],
    ids=["crossed", "torn in two", "merged", "out of the gland", "off the field"],
)
def test_corrections_that_would_fold_are_refused(pairs_mm):
    with pytest.raises(FoldError, match="would fold the tissue"):
        correct(transform_of(0), pairs_mm)


@pytest.mark.parametrize("seed", range(12))
def test_a_pair_just_inside_the_outline_is_met_whichever_way_it_pulls(seed):
    generator = np.random.default_rng(seed)
    angles = generator.uniform(0, 2 * np.pi) + np.array([0, generator.uniform(0.05, 0.25)])
    landed, wanted = (22 - generator.uniform(1.05, 2.5, (2, 1))) * np.column_stack([np.cos(angles), np.sin(angles)])
    automatic = transform_of(seed)

    corrected = correct(automatic, [[landed, wanted]])

    assert np.linalg.norm(corrected.section_to_plane(automatic.plane_to_section(landed)) - wanted) < 0.2
    assert corrected.field.size_changes().min() > 0
