"""A trained convolution of `[picture, y, x, channel]` maps: by torch on a GPU, or else as products of matrices."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from prosregnet.geometry.affine import Array
from prosregnet.networks.arrays import DeviceArray, sent

_VALUES_IN_CACHE = 700_000
_HEAP_BYTES = 30_000_000
"""Once glibc has freed a block this large, it reuses smaller ones, and no longer faults each layer's pages in anew."""

# Winograd's way from a 6 × 6 tile and a 3 × 3 kernel to 4 × 4 outputs, in a quarter of the products (Lavin, Gray 2016).
_POWERS = np.array([0, 1, -1, 2, -2])[:, None] ** np.arange(4)
_OF_KERNEL = np.vstack([_POWERS[:, :3] / np.array([[4], [-6], [-6], [24], [24]]), [0, 0, 1]])
_TO_OUTPUTS = np.vstack([_POWERS, [0, 0, 0, 1]]).T.astype(np.float32)
_OF_TILE = np.array(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ],
    np.float32,
)
_IN_EVERY_OUTPUT = 7
"""This one of a tile's 36 products counts once in each output, so the bias is added to it alone."""


class Convolution:
    """Pads with zeros, so that only the stride changes a map's size. `kernel` is shaped as torch has it."""

    def __init__(self, kernel: Array, bias: Array | None, stride: int, device: str) -> None:
        self._outputs, inputs, self._size, _ = kernel.shape
        self._stride, self._margin = stride, (self._size - 1) // 2
        self._bias = sent(np.zeros(self._outputs) if bias is None else bias, device)
        self._is_tiled = (self._size, stride) == (3, 1)
        if device != "cpu":
            self._kernel = sent(kernel, device)
            return
        np.empty(_HEAP_BYTES, np.uint8)
        taps = sent(kernel.transpose(2, 3, 1, 0), device).reshape(-1, self._outputs)
        if self._is_tiled:
            taps = (sent(np.kron(_OF_KERNEL, _OF_KERNEL), device) @ taps.reshape(9, -1)).reshape(36, inputs, -1)
        self._kernel = taps

    def __call__(self, maps: DeviceArray) -> DeviceArray:
        if not isinstance(maps, np.ndarray):
            from torch.nn.functional import conv2d

            planes = conv2d(maps.permute(0, 3, 1, 2), self._kernel, self._bias, self._stride, self._margin)
            return planes.permute(0, 2, 3, 1)
        count, height, width, _ = maps.shape
        sizes = ((each + 2 * self._margin - self._size) // self._stride + 1 for each in (height, width))
        sums = np.empty((count, *sizes, self._outputs), np.float32)
        copies = (6 / 4 if self._is_tiled else self._size / self._stride) ** 2
        step = max(1, int(_VALUES_IN_CACHE / copies / maps[0].size))
        for part in (slice(start, start + step) for start in range(0, count, step)):
            (self._by_tiles if self._is_tiled else self._by_patches)(maps[part], sums[part])
        return sums

    def _by_patches(self, maps: Array, sums: Array) -> None:
        patches = _windows(maps, self._margin, self._size, self._stride).transpose(0, 1, 2, 4, 5, 3)
        np.matmul(patches.reshape(-1, len(self._kernel)), self._kernel, out=sums.reshape(-1, self._outputs))
        sums += self._bias

    def _by_tiles(self, maps: Array, sums: Array) -> None:
        count, height, width, inputs = maps.shape
        tiles = _windows(maps, 1, 6, 4, spare=(-height % 4, -width % 4))
        products = _along_both_axes(_OF_TILE, tiles.transpose(4, 5, 0, 1, 2, 3)).reshape(36, -1, inputs) @ self._kernel
        products[_IN_EVERY_OUTPUT] += self._bias
        tiled = _along_both_axes(_TO_OUTPUTS, products).reshape(4, 4, *tiles.shape[:3], -1).transpose(2, 3, 0, 4, 1, 5)
        if height % 4 or width % 4:
            sums[:] = tiled.reshape(count, 4 * tiles.shape[1], -1, self._outputs)[:, :height, :width]
        else:
            sums.reshape(tiled.shape)[:] = tiled


def rectified(maps: DeviceArray) -> DeviceArray:
    return maps.clip(0, np.inf)  # NumPy is slower with one bound than with two.


def folded(tensors: Mapping[str, DeviceArray], convolution: str, norm: str) -> tuple[DeviceArray, DeviceArray]:
    """The kernel and bias that do the work of a convolution and of the batch normalisation after it."""
    gain = tensors[f"{norm}.weight"] / (tensors[f"{norm}.running_var"] + 1e-5) ** 0.5
    kernel = tensors[f"{convolution}.weight"] * gain[:, None, None, None]
    return kernel, tensors[f"{norm}.bias"] - tensors[f"{norm}.running_mean"] * gain


def _windows(maps: Array, margin: int, size: int, step: int, spare: tuple[int, int] = (0, 0)) -> Array:
    """`[picture, row, column, channel, y, x]`."""
    if margin:
        count, height, width, channels = maps.shape
        padded = np.zeros((count, height + 2 * margin + spare[0], width + 2 * margin + spare[1], channels), np.float32)
        padded[:, margin : margin + height, margin : margin + width] = maps
        maps = padded
    return sliding_window_view(maps, (size, size), (1, 2))[:, ::step, ::step]


def _along_both_axes(matrix: Array, tiles: Array) -> Array:
    mixed: Array = matrix @ (matrix @ tiles.reshape(6, -1)).reshape(len(matrix), 6, -1)
    return mixed
