from dataclasses import replace

import numpy as np
import pytest
import torch

from prosregnet.histology.methods import best
from prosregnet.histology.methods.fitting.fit import fit_pairs
from prosregnet.histology.methods.interface import METHODS, WITHOUT_NETWORKS, load_method
from prosregnet.histology.placement.judge import load_judge
from prosregnet.histology.placement.placing import placed_by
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
    squares, describe = [], best.textures_of
    monkeypatch.setattr(best, "textures_of", lambda given, *a, **k: squares.extend(given) or describe(given, *a, **k))
    return squares


def test_stated_sections_describe_each_picture_once(inputs, described):
    judge = replace(load_judge("cpu"))

    judge.method.estimate([each.pair for each in placed_by(judge, inputs)])

    # Each section and its mirror image, and slices 4 to 9: their own, and those beside them.
    assert len(described) == 2 * 3 + 6


def test_after_a_change_to_one_section_only_it_is_described_again(inputs, described):
    judge, (first, second, third) = replace(load_judge("cpu")), inputs.sections
    placed_by(judge, inputs)
    described.clear()
    changed = replace(inputs, sections=[replace(first), replace(second, thumbnail=second.thumbnail // 2 * 2), third])

    again = placed_by(judge, changed)

    assert len(described) == 2
    afresh = placed_by(replace(judge), changed)
    assert [each.soundness for each in again] == pytest.approx([each.soundness for each in afresh], abs=1e-4)


def test_each_thread_works_alone_on_whole_batches_and_leaves_torch_as_it_was():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        found = in_batches(
            lambda batch: [(e, torch.get_num_threads()) for e in batch], range(7), torch.device("cpu"), 2
        )

        assert found == [(each, 1) for each in range(7)]
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(before)
