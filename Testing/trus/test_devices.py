"""Registering and training on a pretend GPU, which refuses a tensor on the wrong device."""

import numpy as np
import pytest
import torch

from prosregnet.training.trus import recipe
from prosregnet.training.trus.cases import read_pairs
from prosregnet.training.trus.descent import mr_examples, size_examples, trus_examples
from prosregnet.trus import optimizers
from prosregnet.trus.assessment import assess
from prosregnet.trus.choices import MetricName
from prosregnet.trus.networks import load_networks, placed
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.registration import register_pair
from support.fusion import fusion_phantom, phantom_pair, phantom_scans
from support.pretend_gpu import PretendGpu

CUDA = torch.device("cuda")


@pytest.fixture(scope="module")
def gpu():
    phantom_pair()  # It is kept for other modules, so it must be made before the patches.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.cuda, "is_available", lambda: True)
        patch.setattr("prosregnet.trus.pair._sure_gland", lambda *_: None)  # It has tests of its own.
        yield PretendGpu()


@pytest.fixture(scope="module")
def pair(gpu):
    with gpu:
        return ScanPair(phantom_scans(), load_networks.__wrapped__(None, "cuda"))


def test_auto_does_not_ask_for_cuda_for_one_pair(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: pytest.fail("CUDA was started."))

    assert load_networks.__wrapped__(None, "auto").device.type == "cpu"


def test_the_default_runs_on_the_chosen_device_and_agrees_with_the_processor(gpu, pair):
    with gpu:
        pose = register_pair(pair).pose
        estimate = assess(pair, pose)

    assert gpu.convolutions and not estimate.doubts
    assert pose.affine == pytest.approx(register_pair(phantom_pair()).pose.affine, abs=1e-3)


@pytest.mark.parametrize("metric", [MetricName.CNN, MetricName.MI, MetricName.MIND])
def test_a_search_stays_on_the_device_until_its_best_pose_is_known(gpu, pair, metric, monkeypatch):
    copies = []

    def one_local_step(cost, start):
        copies.append(gpu.copies_back)
        cost(start[None])
        copies.append(gpu.copies_back)
        return start

    monkeypatch.setattr(optimizers, "GENERATIONS", 2)
    monkeypatch.setattr(optimizers, "bfgs", one_local_step)
    start = phantom_pair().centred_pose()
    with gpu:
        gpu.copies_back = 0
        pose = register_pair(pair, start, metric).pose

    assert copies == [1, 2]
    assert pose.affine == pytest.approx(register_pair(phantom_pair(), start, metric).pose.affine, abs=1e-3)


@pytest.fixture(scope="module")
def training_pairs(gpu):
    with gpu:
        return read_pairs([fusion_phantom().mr.parent], 4.0, CUDA)


@pytest.mark.parametrize("name", ["trus0", "mr", "cnn", "reversal"])
def test_training_draws_its_views_on_the_device(gpu, training_pairs, name, monkeypatch):
    monkeypatch.setattr(recipe, "held_out_fold", lambda _: [0, 1, 2, 3])
    each = recipe._recipes(4 * training_pairs, recipe.TrusSettings())[name]
    with gpu, torch.no_grad():
        gpu.copies_back = 0
        loss = each.loss(placed(each.build(), CUDA), each.pairs, np.random.default_rng(0))

        assert (loss.device, gpu.copies_back) == (CUDA, 0)


@pytest.mark.parametrize("examples", [trus_examples, mr_examples, size_examples])
def test_the_regressors_examples_are_drawn_on_the_device(gpu, training_pairs, examples):
    with gpu:
        gpu.copies_back = 0
        features, steps = examples(training_pairs[0], 2, np.random.default_rng(0))

        assert (features.device, steps.device, gpu.copies_back) == (CUDA, CUDA, 0)
