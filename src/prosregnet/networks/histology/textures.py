"""The first two layers of the ImageNet ResNet-18, whose activations describe textures."""

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.networks.arrays import DeviceArray, library_of, sent
from prosregnet.networks.convolution import Convolution, rectified
from prosregnet.networks.gathering import Gathering
from prosregnet.networks.storage import load_arrays, shipped_weights

TEXTURE_CHANNELS = 448
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_BLOCKS = ("layers.0.0", "layers.0.1", "layers.1.0", "layers.1.1")
_STRIDED = ("stem", "layers.1.0.conv.0", "layers.1.0.downsample")


class TextureNetwork:
    def __init__(self, device: str) -> None:
        self.device = device
        tensors = load_arrays(shipped_weights("resnet18"), ("stem", *_BLOCKS)).tensors
        self._layers = {
            name: Convolution(tensors[f"{name}.weight"], tensors[f"{name}.bias"], 1 + (name in _STRIDED), device)
            for name in {key.rpartition(".")[0] for key in tensors}
        }
        self._gathered = Gathering[Array](lambda requests: self._textures(np.concatenate(requests)))

    def __call__(self, pictures: Array) -> DeviceArray:
        """From `[picture, y, x, RGB]`, 0 to 1: the outputs of the stem and of each block, at an eighth of the size."""
        return self._textures(pictures) if self.device == "cpu" else self._gathered(pictures, len(pictures))

    def _textures(self, pictures: Array) -> DeviceArray:
        mean, std = (np.full(pictures.shape[2:], each, np.float32) for each in (IMAGENET_MEAN, IMAGENET_STD))
        stem = self._layers["stem"](sent((pictures - mean) / std, self.device))
        outputs = [rectified(_greatest_nearby(stem))]
        for block in _BLOCKS:
            branch = self._layers[f"{block}.conv.1"](rectified(self._layers[f"{block}.conv.0"](outputs[-1])))
            branch += shortcut(outputs[-1]) if (shortcut := self._layers.get(f"{block}.downsample")) else outputs[-1]
            outputs.append(rectified(branch))
        xp, side = library_of(stem), outputs[-1].shape[1]
        return xp.sqrt(  # The root evens out the heavy tails of rectified features.
            xp.concatenate([each if each.shape[1] == side else _averaged(each) for each in outputs], axis=3)
        )


def _greatest_nearby(maps: DeviceArray) -> DeviceArray:
    """Of the 3 × 3 places about every second one."""
    xp = library_of(maps)
    for _ in range(2):
        greatest = xp.maximum(maps[:, ::2], maps[:, 1::2])
        greatest[:, 1:] = xp.maximum(greatest[:, 1:], maps[:, 1:-1:2])
        maps = greatest.swapaxes(1, 2)
    return maps


def _averaged(maps: DeviceArray) -> DeviceArray:
    rows = maps[:, ::2] + maps[:, 1::2]
    return (rows[:, :, ::2] + rows[:, :, 1::2]) / 4
