import pytest
from torch import nn

from support.convolutions import refuse_strided_pointwise_gradient


@pytest.fixture(autouse=True)
def no_convolution_that_can_corrupt_the_heap():
    with nn.modules.module.register_module_forward_hook(refuse_strided_pointwise_gradient):
        yield
