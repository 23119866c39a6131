"""A convolution computed in the frequency domain, which trains large kernels on small maps several times faster."""

from functools import cache

import torch
from torch import Tensor, nn


class SpectralConv2d(nn.Conv2d):
    """An unpadded convolution of square maps. Its weights and results are those of `nn.Conv2d`."""

    def forward(self, maps: Tensor) -> Tensor:
        if not self.training or maps.device.type != "cpu":
            return super().forward(maps)
        assert self.bias is not None
        count, side, kernel = len(maps), maps.shape[-1], self.kernel_size[0]
        of_maps, of_kernels, inverse = _transforms(side, kernel)
        # Axes are (frequency, real then imaginary part of each sample, channel).
        spectra = (of_maps @ maps.permute(2, 3, 0, 1).reshape(side**2, -1)).view(-1, 2 * count, self.in_channels)
        taps = self.weight.flatten(0, 1).flatten(1).T
        real, imaginary = (
            (spectra @ (part @ taps).view(-1, self.out_channels, self.in_channels).mT).unflatten(1, (2, count))
            for part in of_kernels
        )
        product = torch.stack([real[:, 0] + imaginary[:, 1], real[:, 1] - imaginary[:, 0]], dim=1)
        outputs = (inverse @ product.view(inverse.shape[1], -1)).view(-1, count, self.out_channels) + self.bias
        return torch.unflatten(outputs.permute(1, 2, 0), 2, (side - kernel + 1, -1)).contiguous()


@cache
def _transforms(side: int, kernel: int) -> tuple[Tensor, Tensor, Tensor]:
    """Fourier transforms as matrices, over half of the frequencies, since a real map's other half mirrors them."""
    frequencies = torch.cartesian_prod(torch.arange(side), torch.arange(side // 2 + 1)).double()

    def waves(extent: int) -> Tensor:
        places = torch.cartesian_prod(torch.arange(extent), torch.arange(extent)).double()
        angles = 2 * torch.pi / side * frequencies @ places.T
        return torch.stack([angles.cos(), -angles.sin()], dim=1).float()

    stands_for = torch.where(2 * frequencies[:, 1] % side == 0, 1.0, 2.0)
    inverse = waves(side - kernel + 1) * stands_for[:, None, None] / side**2
    return waves(side).flatten(0, 1), waves(kernel).transpose(0, 1).contiguous(), inverse.flatten(0, 1).T
