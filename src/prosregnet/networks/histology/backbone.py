"""A frozen ImageNet ResNet, cut after its third layer."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from prosregnet.errors import InputError
from prosregnet.networks.convolution import folded
from prosregnet.networks.histology.textures import IMAGENET_MEAN, IMAGENET_STD
from prosregnet.networks.storage import load_weights

BLOCKS_BY_DEPTH = {18: (2, 2, 2), 50: (3, 4, 6), 101: (3, 4, 23)}


def _convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, stride, padding=size // 2)


class _Block(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, bottleneck: bool) -> None:
        super().__init__()
        self.outputs = 4 * width if bottleneck else width
        if bottleneck:
            shapes = [(inputs, width, 1, 1), (width, width, 3, stride), (width, self.outputs, 1, 1)]
        else:
            shapes = [(inputs, width, 3, stride), (width, width, 3, 1)]
        self.conv = nn.ModuleList(_convolution(*shape) for shape in shapes)
        self.downsample = _convolution(inputs, self.outputs, 1, stride) if inputs != self.outputs else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        branch = self.conv[0](features)
        for convolution in self.conv[1:]:
            branch = convolution(branch.relu_())
        summed: Tensor = branch.add_(self.downsample(features)).relu_()
        return summed


class Backbone(nn.Module):
    """Takes RGB from 0 to 1 and gives unit feature vectors at a sixteenth of the size.

    It is never trained, so each batch normalisation is folded into its convolution.
    """

    def __init__(self, depth: int) -> None:
        super().__init__()
        self.depth = depth
        self.stem = _convolution(3, 64, 7, 2)
        self.layers = nn.ModuleList()
        channels = 64
        for layer, count in enumerate(BLOCKS_BY_DEPTH[depth]):
            blocks = nn.Sequential()
            for number in range(count):
                block = _Block(channels, 64 * 2**layer, 2 if layer and not number else 1, bottleneck=depth > 18)
                blocks.append(block)
                channels = block.outputs
            self.layers.append(blocks)
        self.requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @classmethod
    def load(cls, folder: Path, depth: int) -> Self:
        backbone = cls(depth)
        backbone.load_state_dict(load_weights(cls.file_in(folder, depth)).tensors)
        return backbone

    @staticmethod
    def file_in(folder: Path, depth: int) -> Path:
        return folder / f"resnet{depth}.safetensors"

    @classmethod
    def from_imagenet(cls, tensors: Mapping[str, Tensor], depth: int) -> Self:
        """From the weights of a whole ResNet, named as torchvision and timm name them."""
        backbone = cls(depth)
        sources = {"stem": ("conv1", "bn1")}
        for name, module in backbone.named_modules():
            if isinstance(module, nn.Conv2d) and name != "stem":
                _, layer, block, part, *number = name.split(".")
                prefix = f"layer{int(layer) + 1}.{block}"
                own = (
                    [f"{kind}{int(number[0]) + 1}" for kind in ("conv", "bn")] if number else [f"{part}.0", f"{part}.1"]
                )
                sources[name] = f"{prefix}.{own[0]}", f"{prefix}.{own[1]}"
        try:
            widened, state = {name: each.float() for name, each in tensors.items()}, {}
            for name, source in sources.items():
                state[f"{name}.weight"], state[f"{name}.bias"] = folded(widened, *source)
            backbone.load_state_dict(state)
            if f"layer3.{BLOCKS_BY_DEPTH[depth][2]}.conv1.weight" in tensors:
                raise KeyError("a deeper network")
        except (KeyError, RuntimeError) as error:
            raise InputError(f"The backbone's weights are not those of a ResNet-{depth}. Check the depth.") from error
        return backbone

    def forward(self, pictures: Tensor) -> Tensor:
        mean, std = (pictures.new_tensor(each)[:, None, None] for each in (IMAGENET_MEAN, IMAGENET_STD))
        features = self.stem(((pictures - mean) / std).contiguous(memory_format=torch.channels_last))
        features = functional.max_pool2d(features, 3, 2, 1).relu_()
        for layer in self.layers:
            features = layer(features)
        return functional.normalize(features, dim=1)
