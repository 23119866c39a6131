"""The layers of `networks.gland`, as torch trains them."""

from torch import Tensor, nn

from prosregnet.networks.gland import WIDTHS, gland_logits


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs, momentum=0.02), nn.ReLU(inplace=True))


def _exchange(width: int) -> nn.ModuleDict:
    upwards, downwards = (nn.Conv2d(width, width, 1, bias=False) for _ in range(2))
    return nn.ModuleDict({"upwards": upwards, "downwards": downwards, "refine": _layer(width, width)})


class TrainableGlandNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        finest, *coarser = WIDTHS
        self.stem = nn.Sequential(_layer(1, finest, 4, 2), _layer(finest, finest))
        self.shrink = nn.ModuleList(_layer(fine, coarse, 3, 2) for fine, coarse in zip(WIDTHS, coarser, strict=False))
        self.descend = nn.ModuleList(_exchange(width) for width in coarser)
        self.ascend = nn.ModuleList(_exchange(width) for width in coarser)
        self.narrow = nn.ModuleList(_layer(coarse, fine, 1) for fine, coarse in zip(WIDTHS, coarser, strict=False))
        self.head = nn.Sequential(_layer(finest, finest), nn.Conv2d(finest, 2, 1))

    def forward(self, contrast: Tensor, joined: Tensor) -> Tensor:
        def through(name: str, maps: Tensor) -> Tensor:
            planes: Tensor = self.get_submodule(name)(maps.permute(0, 3, 1, 2))
            return planes.permute(0, 2, 3, 1)

        logits: Tensor = gland_logits(through, contrast, joined)
        return logits.float()
