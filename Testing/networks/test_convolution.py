"""The networks that run without torch, against torch."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from prosregnet.histology.methods.fitting.appearance import CELLS
from prosregnet.histology.methods.fitting.textures import cells_at
from prosregnet.networks.convolution import Convolution
from prosregnet.networks.gland import GlandNetwork
from prosregnet.networks.histology.backbone import Backbone
from prosregnet.networks.histology.textures import TextureNetwork
from prosregnet.networks.storage import SHIPPED_FOLDER, load_arrays, load_weights, shipped_weights
from prosregnet.training.gland.network import TrainableGlandNetwork


@pytest.mark.parametrize(("size", "stride"), [(1, 1), (1, 2), (3, 1), (3, 2), (4, 2), (7, 2)])
@pytest.mark.parametrize("seed", range(5))
def test_a_convolution_of_any_shape_is_torchs(size, stride, seed):
    random = np.random.default_rng(seed)
    count, inputs, outputs = random.integers(1, 9, 3)
    shapes = (count, *random.integers(2, 300 if seed == 0 else 20, 2), inputs), (outputs, inputs, size, size), outputs
    maps, kernel, bias = (random.normal(size=each).astype(np.float32) for each in shapes)

    found = Convolution(kernel, bias, stride, "cpu")(maps)

    tensors = map(torch.from_numpy, (maps.transpose(0, 3, 1, 2).copy(), kernel, bias))
    expected = functional.conv2d(*tensors, stride, (size - 1) // 2).permute(0, 2, 3, 1)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_the_gland_network_answers_as_it_was_trained():
    contrast = np.random.default_rng(0).normal(0, 0.5, (4, 48, 32)).astype(np.float32)
    trained = TrainableGlandNetwork().eval()
    trained.load_state_dict(load_weights(shipped_weights("gland")).tensors)

    found = GlandNetwork(load_arrays(shipped_weights("gland")).tensors, "cpu").logits(contrast)

    with torch.no_grad():
        np.testing.assert_allclose(found, trained(torch.from_numpy(contrast), torch.ones(3)).transpose(0, 1), atol=1e-3)


def test_the_textures_are_the_resnets_activations():
    pictures = np.random.default_rng(0).random((2, 48, 48, 3), np.float32)
    backbone, outputs = Backbone.load(SHIPPED_FOLDER, 18), []
    backbone.layers[0].register_forward_pre_hook(lambda _, given: outputs.append(given[0]))
    for block in (*backbone.layers[0], *backbone.layers[1]):
        block.register_forward_hook(lambda _, given, output: outputs.append(output))
    backbone(torch.from_numpy(pictures).permute(0, 3, 1, 2))

    expected = torch.cat([functional.adaptive_avg_pool2d(each, 6) for each in outputs], dim=1).permute(0, 2, 3, 1)
    np.testing.assert_allclose(TextureNetwork("cpu")(pictures) ** 2, expected, atol=1e-3)


def test_cells_are_read_between_their_centres_and_are_empty_beyond_the_square():
    random = np.random.default_rng(0)
    maps, places = random.normal(size=(2, CELLS**2, 3)), random.uniform(-1.3, 1.3, (2, 500, 2))

    planes = torch.from_numpy(maps).mT.unflatten(2, (CELLS, CELLS))
    expected = functional.grid_sample(planes, torch.from_numpy(places)[:, None], align_corners=False)[:, :, 0].mT
    np.testing.assert_allclose(cells_at(maps, places), expected, atol=1e-6)
