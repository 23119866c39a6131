import pytest
import torch
from torch.nn import functional

from prosregnet import InputError
from prosregnet.networks.histology.backbone import Backbone
from prosregnet.networks.histology.prosregnet import correlate
from prosregnet.networks.histology.spectral import SpectralConv2d
from prosregnet.networks.histology.warps import control_points, spline_basis
from prosregnet.networks.storage import SHIPPED_FOLDER


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize(("side", "kernel"), [(15, 7), (8, 3)])
def test_the_spectral_convolution_has_the_plain_ones_values_and_gradients(side, kernel):
    layer, maps = SpectralConv2d(5, 4, kernel), torch.randn(3, 5, side, side)
    outputs = layer(maps), functional.conv2d(maps, layer.weight, layer.bias)

    torch.testing.assert_close(*outputs, atol=1e-5, rtol=0)
    torch.testing.assert_close(*(torch.autograd.grad(each.square().mean(), layer.weight) for each in outputs))


def test_each_place_correlates_best_with_where_its_feature_moved():
    fixed = functional.normalize(torch.randn(1, 64, 15, 15), dim=1)
    likeness = correlate(fixed, fixed.roll(2, dims=3))

    assert likeness[0, :, 4, 6].argmax() == 4 * 15 + 8
    torch.testing.assert_close(likeness.norm(dim=1), torch.ones(1, 15, 15))


def test_the_spline_passes_through_its_control_points():
    moved = control_points(6) + 0.1 * torch.randn(36, 2)

    torch.testing.assert_close(spline_basis(control_points(6), 6) @ moved, moved, atol=1e-4, rtol=0)


@pytest.mark.parametrize(("depth", "channels"), [(18, 256), (50, 1024), (101, 1024)])
def test_every_depth_gives_unit_features_at_a_sixteenth_of_the_size(depth, channels):
    features = Backbone(depth)(torch.rand(1, 3, 64, 64))

    assert features.shape == (1, channels, 4, 4)
    torch.testing.assert_close(features.norm(dim=1), torch.ones(1, 4, 4))


def test_weights_of_another_network_are_refused():
    with pytest.raises(InputError, match="ResNet-50"):
        Backbone.from_imagenet({"conv1.weight": torch.zeros(1)}, 50)


def test_shipped_weights_are_small_and_each_is_on_a_model_card():
    files = list(SHIPPED_FOLDER.glob("*.safetensors"))
    cards = " ".join(path.read_text(encoding="utf-8") for path in SHIPPED_FOLDER.glob("*.md"))

    assert 0 < sum(path.stat().st_size for path in files) < 30e6
    assert [path.name for path in files if path.name not in cards] == []
