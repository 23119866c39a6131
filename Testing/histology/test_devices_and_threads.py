from dataclasses import replace

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from prosregnet.gland.finding import find_gland
from prosregnet.histology.methods import best
from prosregnet.histology.methods.fitting.fit import fit_pairs
from prosregnet.histology.methods.interface import METHODS, WITHOUT_NETWORKS, load_method
from prosregnet.histology.placement.judge import load_judge
from prosregnet.histology.placement.placing import placed_by
from prosregnet.io import workings
from prosregnet.networks.batches import in_batches
from prosregnet.training.histology.matching.mistakes import restated
from support.pretend_gpu import PretendGpu

POINTS = np.random.default_rng(0).uniform(-0.8, 0.8, (20, 2))


@pytest.fixture(scope="module")
def pretend_gpu():
    """One for the module, since constants are cached by device."""
    return PretendGpu()


@pytest.fixture
def gpu(pretend_gpu, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    pretend_gpu.copies_back = pretend_gpu.convolutions = 0
    return pretend_gpu


def test_the_pretend_gpu_refuses_what_a_real_one_would(gpu):
    with gpu:
        there = torch.ones(3).to("cuda") + torch.ones(3, device="cuda")
        with pytest.raises(RuntimeError, match="two devices"):
            there * torch.ones(3)
        with pytest.raises(TypeError, match="NumPy"):
            there.sqrt().numpy()
        assert (there.device.type, there.cpu().numpy().sum(), gpu.copies_back) == ("cuda", 6, 1)


@pytest.mark.parametrize("name", [each for each in METHODS if each not in WITHOUT_NETWORKS])
def test_a_method_runs_on_the_chosen_device_and_agrees_with_the_processor(name, pairs, gpu):
    (expected,) = load_method(name, "cpu").estimate(pairs[:1])
    with gpu:
        (found,) = load_method.__wrapped__(name, "cuda").estimate(pairs[:1])
        places = found.mri_to_section(POINTS)

    assert gpu.convolutions
    np.testing.assert_allclose(places, expected.mri_to_section(POINTS), atol=1e-3)


def test_a_batch_stays_on_the_device_from_features_to_fit(pairs, gpu):
    with gpu:
        method = best.load("cuda", None)
        mri = method.describe([each.mri for each in pairs], is_mri=True)
        fits = fit_pairs(mri, method.describe([each.section for each in pairs], is_mri=False))

        assert (fits.codes.device.type, gpu.copies_back) == ("cuda", 0)


def test_a_batch_of_several_cases_gives_each_its_own_fits(pairs):
    method = load_method("best", "cpu")
    mri = method.describe([each.mri for each in pairs], is_mri=True)
    sections = method.describe([each.section for each in pairs], is_mri=False)
    requests = [(mri.take(rows), sections.take(rows)) for rows in ([2], [0, 1])]

    second = best._fitted_together(requests, roughly=False)[1:3]

    alone = fit_pairs(*requests[1])
    np.testing.assert_allclose(second.codes, alone.codes, atol=1e-2)
    np.testing.assert_allclose(second.belief.shift_covariances(), alone.belief.shift_covariances(), atol=1e-3)


def test_the_gland_is_found_on_the_chosen_device_as_on_the_processor(inputs, gpu):
    with gpu:
        found = find_gland(inputs.mri.t2, "cuda")

    assert gpu.convolutions and found.gland.any()
    assert np.count_nonzero(found.gland ^ find_gland(inputs.mri.t2).gland) < 1e-3 * found.gland.sum()


def test_placing_runs_on_the_chosen_device(inputs, gpu):
    unstated = [restated(each, flip=None, rotation_deg=None) for each in inputs.sections[:2]]
    judge = load_judge("cpu")
    with gpu:
        on_gpu = replace(judge, method=best.load("cuda", None))
        placed = placed_by(on_gpu, replace(inputs, sections=unstated, stated_slices=inputs.stated_slices[:2]))

    assert gpu.convolutions
    assert [(each.orientation.flip, abs(each.orientation.rotation_deg) < 15) for each in placed] == [(False, True)] * 2


@pytest.fixture
def described(monkeypatch):
    workings._recent.clear()
    squares, describe = [], best.textures_of
    monkeypatch.setattr(best, "textures_of", lambda given, *a, **k: squares.extend(given) or describe(given, *a, **k))
    return squares


def test_stated_sections_describe_each_picture_once(inputs, described):
    with workings.with_workings():
        pairs = [each.pair for each in placed_by(load_judge("cpu"), inputs)]
        best.load("cpu", None).estimate(pairs)

    # Each section and its mirror image, and slices 4 to 9: their own, and those beside them.
    assert len(described) == 2 * 3 + 6


def test_each_thread_works_alone_on_whole_batches_and_leaves_numpy_as_it_was():
    def blas_threads():
        return min(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")

    with threadpool_limits(2):
        found = in_batches(lambda batch: [(each, blas_threads()) for each in batch], range(7), "cpu", 2)

        assert found == [(each, 1) for each in range(7)]
        assert blas_threads() == 2
