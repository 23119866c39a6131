import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import shapely

from prosregnet import InputError, register
from prosregnet.histology.case.file import read_case
from prosregnet.histology.inputs.preparation import Orientation, Pair, prepare_section
from prosregnet.histology.inputs.reading import read_inputs
from prosregnet.histology.mapping.registration import transform_of
from prosregnet.histology.methods.interface import METHODS, WITHOUT_NETWORKS, SquareMap, load_method
from prosregnet.phantoms.prostate import write_phantom
from prosregnet.training.histology.sections import stated_pairs
from support.cases import CaseCopy, error_mm, interior_points, label_points_lps

LEARNED = [name for name in METHODS if name not in WITHOUT_NETWORKS]
BOXES = SquareMap(lambda points: points)
# On the skewed phantom: the error in millimetres, and the outlines' Dice. Boxes alone get 1.70 and 0.912.
FIGURES = {
    "best": (0.65, 0.995),
    "prosregnet": (1.27, 0.968),
    "cnngeometric": (1.16, 0.967),
    "se-resnet-tps": (1.14, 0.991),
    "voxelmorph": (1.08, 0.994),
    "rapsodi": (1.24, 0.992),
    "rapsodi-stack": (1.26, 0.993),
}


@pytest.fixture(scope="module")
def skewed(tmp_path_factory):
    return write_phantom(tmp_path_factory.mktemp("skewed"), slices=(5, 7, 8), side_px=500, skew=0.15)


@pytest.fixture(scope="module")
def figures_of(skewed):
    inputs = read_inputs(read_case(skewed.case_path))
    pairs = [pair for _, _, pair in stated_pairs(inputs)]

    def figures(estimate):
        estimates = estimate(pairs)
        return mean_error_mm(estimates, pairs, inputs, skewed), np.mean(list(map(overlap, estimates, pairs)))

    return figures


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
def test_a_method_reaches_its_own_figures(name, figures_of):
    error, dice = figures_of(load_method(name).estimate)

    assert error == pytest.approx(FIGURES[name][0], abs=0.1)
    assert dice == pytest.approx(FIGURES[name][1], abs=0.006)


def test_boxes_alone_reach_no_methods_figures(figures_of):
    error, dice = figures_of(lambda pairs: [BOXES] * len(pairs))

    assert all(error > its_error + 0.3 and dice < its_dice - 0.03 for its_error, its_dice in FIGURES.values())


@pytest.mark.parametrize("name", METHODS)
def test_a_methods_result_keeps_cancer_on_its_side_without_folding(name, skewed, tmp_path):
    result = register(skewed.case_path, tmp_path / "result", method=name)

    errors = [error_mm(section, truth) for section, truth in zip(result.sections, skewed.sections, strict=True)]
    cancer_lps = label_points_lps(tmp_path / "result" / "labels" / "cancer.nii.gz").mean(axis=0)
    assert result.record.method == name
    assert np.mean(errors) < FIGURES[name][0] + 0.15
    assert all(section.transform.field.size_changes().min() > 0 for section in result.sections)
    assert np.linalg.norm((cancer_lps - skewed.tumour_centre_lps)[:2]) < 2.5


def test_rapsodi_loads_no_network_and_so_claims_no_check(phantom, tmp_path):
    script = (
        "import sys, prosregnet; result = prosregnet.register(*sys.argv[1:], method='rapsodi'); "
        "print(result.record.state, '/', result.sections[0].state, '/', 'torch' in sys.modules)"
    )
    case = CaseCopy(phantom, tmp_path / "case", slice(1, 2)).save()

    printed = subprocess.check_output([sys.executable, "-c", script, case, tmp_path / "out"], text=True)

    assert printed.strip() == "not verified / not verified / False"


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
    wedge = shapely.Polygon([(0.35, 0), (1, -0.5), (1, 0.5)])
    beside_tear = np.array([[0.3, 0.0], [0.5, 0.25], [0.5, -0.25]])

    def misses(whole):
        unmarked = replace(whole, section=replace(whole.section, gland=whole.section.gland.difference(wedge)))
        marked = replace(whole, section=replace(unmarked.section, torn=wedge.buffer(0.08)))
        estimates = load_method("rapsodi").estimate([whole, unmarked, marked])
        truth, *found = (each.mri_to_section(beside_tear) for each in estimates)
        return np.linalg.norm(found - truth, axis=2).mean(axis=1)

    unmarked_miss, marked_miss = np.mean([misses(each) for each in pairs], axis=0)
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
