import pytest
import torch

from prosregnet.networks.histology.pair_network import LAYERS
from prosregnet.networks.histology.se_resnet_tps import SeResNetTps, SqueezeExcitation
from prosregnet.networks.histology.voxelmorph import VoxelMorph
from prosregnet.networks.histology.warps import affine_map, square_points
from support.convolutions import refuse_strided_pointwise_gradient


@pytest.mark.parametrize(("depth", "blocks"), [(10, 4), (18, 8), (50, 16), (152, 50)])
def test_every_depth_gates_each_block_and_starts_at_the_identity(depth, blocks):
    network = SeResNetTps(depth, width=2, grid=4, squeeze=True).eval()
    points = 2 * square_points(5)

    places = network.places(network(torch.rand(1, LAYERS, 224, 224)), points)

    assert sum(isinstance(each, SqueezeExcitation) for each in network.modules()) == blocks
    torch.testing.assert_close(places[0], points, atol=1e-4, rtol=0)


@pytest.mark.parametrize("depth", [10, 50])
def test_no_strided_pointwise_convolution_is_trained_channels_last(depth):
    pairs = torch.rand(2, LAYERS, 224, 224).contiguous(memory_format=torch.channels_last)

    with torch.nn.modules.module.register_module_forward_hook(refuse_strided_pointwise_gradient):
        SeResNetTps(depth, width=2, grid=4, squeeze=True)(pairs).sum().backward()
        with pytest.raises(AssertionError, match="channels-last"):
            torch.nn.Conv2d(LAYERS, 8, 1, stride=2)(pairs)


def test_the_ablation_has_no_gates():
    assert not any(isinstance(each, SqueezeExcitation) for each in SeResNetTps(10, 2, 4, squeeze=False).modules())


def test_bending_energy_is_nil_for_an_affine_and_matches_a_parabolas_curvature():
    network = SeResNetTps(10, width=2, grid=10, squeeze=True)
    sheared = affine_map(torch.tensor([[[1.2, 0.3, 0.1], [-0.2, 0.8, 0.0]]]), network.rest)
    parabola = network.rest + 0.1 * network.rest[:, :1].square()

    assert network.roughness(sheared) == pytest.approx(0, abs=1e-3)
    assert network.roughness(parabola[None]) == pytest.approx(0.2**2, rel=0.15)


@pytest.mark.parametrize("seed", range(5))
def test_a_velocity_that_would_fold_as_a_field_flows_without_folding(seed):
    torch.manual_seed(seed)
    network = VoxelMorph(4)
    velocity = torch.nn.functional.interpolate(2.5 * torch.randn(1, 2, 6, 6), 24, mode="bicubic")
    network.velocity.register_forward_hook(lambda *_: velocity)

    def least_area(warps):
        places = network.places(warps, square_points(24)).view(24, 24, 2)
        return torch.stack([places.diff(dim=1)[1:], places.diff(dim=0)[:, 1:]], dim=2).det().min()

    assert least_area(0.05 * velocity) < 0 < least_area(network(torch.zeros(1, LAYERS, 96, 96)))
