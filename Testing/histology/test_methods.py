from dataclasses import replace

import numpy as np
import pytest
import shapely

from prosregnet import InputError, register
from prosregnet.histology.inputs.preparation import Orientation, Pair, prepare_section
from prosregnet.histology.mapping.registration import transform_of
from prosregnet.histology.methods.interface import METHODS, Estimate, load_method
from support.cases import error_mm, interior_points, label_points_lps

LEARNED = [name for name in METHODS if not name.startswith("rapsodi")]
BOXES = Estimate(lambda points: points)


def mean_error_mm(estimates, pairs, inputs, phantom):
    errors = []
    for estimate, pair, truth in zip(estimates, pairs, phantom.sections, strict=True):
        transform, points = (
            transform_of(estimate, pair, inputs.mri.stack.plane(truth.mri_slice)),
            interior_points(truth),
        )
        errors.append(np.linalg.norm(transform.section_to_mri(points) - truth.section_to_mri(points), axis=1))
    return np.mean(errors)


def overlap(estimate, pair):
    outline = shapely.get_coordinates(pair.mri.gland.segmentize(0.02))
    moved = shapely.Polygon(estimate.mri_to_section(outline)).buffer(0)
    return 2 * moved.intersection(pair.section.gland).area / (moved.area + pair.section.gland.area)


@pytest.mark.parametrize("name", METHODS)
def test_a_method_fits_the_phantom_and_keeps_cancer_on_its_side(name, phantom, tmp_path):
    result = register(phantom.case_path, tmp_path / "result", method=name)

    errors = [error_mm(section, truth) for section, truth in zip(result.sections, phantom.sections, strict=True)]
    cancer_lps = label_points_lps(tmp_path / "result" / "labels" / "cancer.nii.gz").mean(axis=0)
    assert result.record.method == name
    assert np.mean(errors) < 1.5
    assert np.mean([section.measures["dice"] for section in result.record.sections]) >= 0.955
    assert all(section.transform.field.size_changes().min() > 0 for section in result.sections)
    assert np.linalg.norm((cancer_lps - phantom.tumour_centre_lps)[:2]) < 2.5


@pytest.mark.parametrize("name", METHODS)
def test_a_section_with_only_a_mask_is_fitted_by_its_outline(name, pairs):
    bare = [replace(pair, section=replace(pair.section, picture=None)) for pair in pairs]

    overlaps = list(map(overlap, load_method(name).estimate(bare), bare))

    assert np.mean(overlaps) > max(0.95, np.mean([overlap(BOXES, pair) for pair in bare]))


@pytest.mark.parametrize("name", METHODS)
def test_points_far_outside_the_gland_stay_outside_on_their_own_side(name, pairs):
    far = np.array([[-2.5, 0], [2.5, 0], [0, -2.5], [0, 2.5]])

    [estimate] = load_method(name).estimate(pairs[:1])

    moved = estimate.mri_to_section(far)
    assert np.all(np.abs(moved).max(axis=1) > 1.5)
    assert np.all((moved * far).sum(axis=1) > 0.9 * np.linalg.norm(moved, axis=1) * np.linalg.norm(far, axis=1))


@pytest.mark.parametrize("name", [name for name in METHODS if name not in ("best", "rapsodi-stack")])
def test_a_section_gets_the_same_answer_alone_and_in_a_batch(name, pairs):
    points = np.random.default_rng(0).uniform(-0.8, 0.8, (50, 2))
    method = load_method(name)

    alone, together = method.estimate(pairs[1:2])[0], method.estimate(pairs)[1]

    np.testing.assert_allclose(alone.mri_to_section(points), together.mri_to_section(points), atol=2e-3)


def test_the_stack_recovers_a_section_that_is_turned_from_its_neighbours(phantom, inputs, pairs):
    turned = [*pairs[:2], Pair(prepare_section(inputs.sections[2], Orientation(rotation_deg=30)), pairs[2].mri)]

    estimates = load_method("rapsodi-stack").estimate(turned)

    assert mean_error_mm(estimates, turned, inputs, phantom) < 1.5
    assert mean_error_mm([BOXES] * 3, turned, inputs, phantom) > 2


def test_rapsodi_does_not_stretch_tissue_over_an_edge_marked_as_torn(pairs):
    whole, wedge = pairs[1], shapely.Polygon([(0.35, 0), (1, -0.5), (1, 0.5)])
    gland = whole.section.gland.difference(wedge)
    unmarked = replace(whole, section=replace(whole.section, gland=gland))
    marked = replace(whole, section=replace(unmarked.section, torn=wedge.buffer(0.08)))
    beside_tear = np.array([[0.3, 0.0], [0.5, 0.25], [0.5, -0.25]])

    truth, *found = (e.mri_to_section(beside_tear) for e in load_method("rapsodi").estimate([whole, unmarked, marked]))

    unmarked_miss, marked_miss = np.linalg.norm(found - truth, axis=2).mean(axis=1)
    assert marked_miss < 0.8 * unmarked_miss


@pytest.mark.parametrize("name", LEARNED)
def test_a_folder_without_the_weights_is_refused(name, tmp_path):
    with pytest.raises(InputError, match=f"{name}.safetensors is missing"):
        load_method(name, "cpu", tmp_path)


def test_weights_for_rapsodi_are_refused_rather_than_ignored(tmp_path):
    with pytest.raises(InputError, match="takes no weights"):
        load_method("rapsodi", "cpu", tmp_path)


def test_an_unknown_method_is_refused_with_the_choices():
    with pytest.raises(InputError, match="Choose from best, prosregnet"):
        load_method("se_resnet_tps")
