from dataclasses import replace

import numpy as np
import pytest
import shapely

from prosregnet.geometry.affine import apply_affine
from prosregnet.geometry.square import square_centres
from prosregnet.histology.inputs.preparation import Pair, square_of
from prosregnet.histology.methods.interface import load_method
from prosregnet.networks.histology.deformation import MODES, deform, least_area_changes, modes
from support.cases import interior_points


def mean_error_mm(pairs, inputs, phantom):
    errors = []
    for pair, estimate, truth in zip(pairs, load_method("best").estimate(pairs), phantom.sections, strict=True):
        points = interior_points(truth)
        on_plane = inputs.mri.stack.plane(truth.mri_slice).from_lps(truth.section_to_mri(points))
        found = estimate.mri_to_section(apply_affine(np.linalg.inv(pair.mri.to_frame), on_plane))
        errors.append((found - apply_affine(np.linalg.inv(pair.section.to_frame), points)) * pair.mri.unit)
    return np.linalg.norm(errors, axis=2).mean()


def test_textures_do_better_than_outlines_alone(pairs, inputs, phantom):
    masks = [replace(pair, section=replace(pair.section, picture=None)) for pair in pairs]

    assert mean_error_mm(pairs, inputs, phantom) < 0.85 * mean_error_mm(masks, inputs, phantom)


def test_a_section_does_not_depend_on_the_others_in_its_batch(pairs):
    points = square_centres(8)
    together, alone = load_method("best").estimate(pairs)[1], load_method("best").estimate(pairs[1:2])[0]

    np.testing.assert_allclose(together.mri_to_section(points), alone.mri_to_section(points), atol=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_unrelated_jagged_outlines_never_fold(seed):
    generator, angles = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, 9, endpoint=False)
    stars = generator.uniform(2, 30, (2, 9, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    section, mri = (square_of(None, np.eye(3), shapely.Polygon(each), np.eye(3)) for each in stars)
    (estimate,) = load_method("best").estimate([Pair(section, mri)])

    mapped = estimate.mri_to_section(2 * square_centres(150)).reshape(150, 150, 2)
    along_y, along_x = np.gradient(mapped, axis=(0, 1))
    assert (along_x[..., 0] * along_y[..., 1] - along_x[..., 1] * along_y[..., 0]).min() > 0


def test_both_ways_to_evaluate_a_map_agree():
    code, points = np.random.default_rng(0).normal(size=(MODES, 2)), 1.5 * square_centres(12)

    np.testing.assert_allclose(deform(code, points), points + modes(points) @ code, atol=1e-5, rtol=0)
    assert np.sign(least_area_changes(np.stack([0 * code, 30 * code]))).tolist() == [1, -1]


def test_the_result_gives_each_sections_tissue_its_one_expected_error(phantom_result):
    errors_mm, sampled = phantom_result.uncertainty.array, phantom_result.label_mask("sampled")

    assert not errors_mm[~sampled].any()
    for section in phantom_result.record.sections:
        assert 0.5 < section.expected_error_mm < 3
        assert np.unique(errors_mm[section.mri_slice]) == pytest.approx([0, section.expected_error_mm])
