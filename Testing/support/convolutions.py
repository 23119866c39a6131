"""A forward hook for what crashes torch 2.13 on an AMD EPYC of family 26, so that any processor shows it."""

from torch import nn


def refuse_strided_pointwise_gradient(module, inputs, output):
    if isinstance(module, nn.Conv2d | nn.Conv3d) and max(module.kernel_size) == 1 < max(module.stride):
        channels_first = inputs[0].is_contiguous() and module.weight.stride(-1) == 1
        assert channels_first or not output.requires_grad, f"{module} would be trained on a channels-last batch"
