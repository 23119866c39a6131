"""A U-Net over axial slices that exchange features with their neighbours, so that a stack may have any length."""

from collections.abc import Callable, Mapping

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.networks.arrays import DeviceArray, fetched, library_of, sent, transposed
from prosregnet.networks.convolution import Convolution, folded, rectified

WIDTHS = (32, 48, 80, 128)
_STRIDE = 2 ** len(WIDTHS)

Layers = Callable[[str, DeviceArray], DeviceArray]
"""Takes `[slice, y, x, channel]` maps through the layer of that name."""


class GlandNetwork:
    def __init__(self, tensors: Mapping[str, Array], device: str) -> None:
        self.device, self._convolutions, self._rectified = device, {}, set()
        for name in (key.removesuffix(".weight") for key, each in tensors.items() if each.ndim == 4):
            layer, kernel, bias = name, tensors[f"{name}.weight"], tensors.get(f"{name}.bias")
            if name.endswith(".0"):
                layer = name.removesuffix(".0")
                kernel, bias = folded(tensors, name, f"{layer}.1")
                self._rectified.add(layer)
            stride = 2 if layer.startswith(("stem.0", "shrink")) else 1
            self._convolutions[layer] = Convolution(kernel, bias, stride, device)

    def logits(self, contrast: Array) -> Array:
        """`[2, slice, y, x]` for one stack of slices of any size."""
        count, height, width = contrast.shape
        slices = sent(np.pad(contrast, ((0, 0), (0, -height % _STRIDE), (0, -width % _STRIDE))), self.device)
        logits = gland_logits(self._through, slices, sent(np.ones(count - 1), self.device))
        return fetched(logits[..., :height, :width]).swapaxes(0, 1)

    def _through(self, name: str, maps: DeviceArray) -> DeviceArray:
        maps = self._convolutions[name](maps)
        return rectified(maps) if name in self._rectified else maps


def gland_logits(through: Layers, contrast: DeviceArray, joined: DeviceArray) -> DeviceArray:
    """`[slice, 2, y, x]`: of the gland, and of the peripheral zone within it.

    `contrast` is `[slice, y, x]` and may hold several stacks: `joined` says if each slice touches the next.
    """
    xp, links = library_of(contrast), joined.reshape(-1, 1, 1, 1)

    def exchanged(name: str, maps: DeviceArray) -> DeviceArray:
        """Adds what the slices below and above have to say, then refines the sum within the slice."""
        heard = maps + 0
        heard[1:] += through(f"{name}.upwards", maps)[:-1] * links
        heard[:-1] += through(f"{name}.downwards", maps)[1:] * links
        return maps + through(f"{name}.refine", heard)

    maps, skipped = through("stem.1", through("stem.0", 2 * xp.tanh(contrast[..., None] / 2))), []
    for level in range(len(WIDTHS) - 1):
        skipped.append(maps)
        maps = exchanged(f"descend.{level}", through(f"shrink.{level}", maps))
    for level, finer in reversed(list(enumerate(skipped))):
        maps = through(f"narrow.{level}", exchanged(f"ascend.{level}", maps))
        count, height, width, _ = maps.shape
        maps = (finer.reshape(count, height, 2, width, 2, -1) + maps[:, :, None, :, None]).reshape(finer.shape)
    logits = xp.moveaxis(through("head.1", through("head.0", maps)), 3, 1)
    return _twice_as_high(transposed(_twice_as_high(transposed(logits))))


def _twice_as_high(planes: DeviceArray) -> DeviceArray:
    """By linear interpolation."""
    xp = library_of(planes)
    beside = 0.25 * xp.concatenate([planes[:, :, :1], planes, planes[:, :, -1:]], axis=2)
    halves = xp.stack([beside[:, :, :-2], beside[:, :, 2:]], axis=3) + 0.75 * planes[:, :, :, None]
    return halves.reshape(*planes.shape[:2], -1, planes.shape[3])
