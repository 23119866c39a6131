import csv

import numpy as np
import pytest
import torch

from prosregnet import InputError, register
from prosregnet.api.training import train
from prosregnet.networks.histology.warps import affine_map, control_points, square_points
from prosregnet.networks.storage import load_weights
from prosregnet.training.histology.cnngeometric import grid_loss
from prosregnet.training.histology.pair_networks import PairSettings, SyntheticPairs
from prosregnet.training.histology.sections import read_squares
from prosregnet.training.histology.views import LOSS_SIDE, WARP_GRID, Views
from prosregnet.training.options import TrainingOptions
from support.cases import CaseCopy

TINY = {"epochs": "2", "steps_per_epoch": "2", "batch_size": "2"}
RECIPES = {
    "voxelmorph": {"width": "8"},
    "se-resnet-tps": {"width": "8"},
    "cnngeometric": {"views": "2"},
}


@pytest.fixture(scope="module")
def data(phantom, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for number in range(2):
        CaseCopy(phantom, folder / f"p{number}", slice(number, number + 1)).save()
    return folder


def options(data, out, network, **settings):
    return TrainingOptions(data, out, device="cpu", overrides=TINY | RECIPES[network] | settings)


@pytest.mark.parametrize("network", RECIPES)
def test_weights_trained_on_ones_own_cases_register_a_case(network, data, tmp_path):
    train(network, options(data, tmp_path / "weights", network))

    result = register(data / "p0" / "case.json", tmp_path / "result", method=network, weights=tmp_path / "weights")

    assert "custom weights" in result.record.model
    assert result.record.measures["dice"] > 0.85


def test_training_lowers_the_loss_on_a_patient_it_never_saw(data, tmp_path):
    settings = {"epochs": "8", "steps_per_epoch": "15", "batch_size": "6", "width": "16", "learning_rate": "0.01"}
    train("voxelmorph", options(data, tmp_path, "voxelmorph", **settings))

    with (tmp_path / "voxelmorph.csv").open() as stream:
        losses = [float(row["held_out_loss"]) for row in csv.DictReader(stream)]
    assert losses[-1] < 0.8 * losses[0]


def test_a_stopped_training_resumes_to_the_same_weights(data, tmp_path):
    def stop_in_second_epoch(fraction, message):
        if "epoch 2" in message:
            raise KeyboardInterrupt

    broken, whole = (options(data, tmp_path / name, "se-resnet-tps") for name in ("broken", "whole"))
    with pytest.raises(KeyboardInterrupt):
        train("se-resnet-tps", broken, stop_in_second_epoch)
    train("se-resnet-tps", broken)
    train("se-resnet-tps", whole)

    resumed, unbroken = (load_weights(each.out / "se-resnet-tps.safetensors").tensors for each in (broken, whole))
    assert all(torch.equal(resumed[name], unbroken[name]) for name in unbroken)


@pytest.mark.parametrize(
    ("setting", "message"), [({"depth": "100"}, "choose from 10, .* 152"), ({"width": "4"}, "to 8")]
)
def test_a_shape_that_cannot_be_trained_is_refused_with_what_can(setting, message, data, tmp_path):
    with pytest.raises(InputError, match=message):
        train("se-resnet-tps", options(data, tmp_path, "se-resnet-tps", **setting))


def test_synthetic_pairs_differ_but_fill_the_box_that_real_glands_fill(data):
    pairs = SyntheticPairs([each.square for each in read_squares(data)], 96, PairSettings(smoothness=0), seed=0)

    shown, _, _ = pairs.draw(np.arange(16) % 4, np.random.default_rng(0))

    fixed, moving = shown[:, 1], shown[:, 3]
    extents = torch.stack([masks.amax(dim=axis).mean(dim=1) for masks in (fixed, moving) for axis in (1, 2)])
    assert (extents - 0.8).abs().max() < 0.03
    assert (fixed - moving).abs().mean(dim=(1, 2)).min() > 0.01


def test_the_grid_loss_is_the_squared_miss_of_the_true_warp():
    fixed_to_picture = torch.tensor([[[1.0, 0.1, 0.05], [0.0, 0.9, 0.0]]])
    moving_to_picture = torch.tensor([[[2.0, 0.0, 0.0], [0.0, 2.0, 0.0]]])
    fixed, moving = (
        Views(torch.empty(1), torch.ones(1, 1, LOSS_SIDE, LOSS_SIDE), affine_map(each, control_points(WARP_GRID)))
        for each in (fixed_to_picture, moving_to_picture)
    )
    true_places = affine_map(fixed_to_picture, square_points(LOSS_SIDE)) / 2

    assert grid_loss(true_places, fixed, moving) == pytest.approx(0, abs=1e-8)
    assert grid_loss(true_places + torch.tensor([0.05, 0]), fixed, moving) == pytest.approx(0.1**2, rel=1e-3)
