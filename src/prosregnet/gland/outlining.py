"""Running the network: first over the whole stack to find the gland, then closely about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.special import expit

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, Mask
from prosregnet.gland.stack import PIXEL_MM, Stack
from prosregnet.networks.batches import in_batches
from prosregnet.networks.devices import choose_device
from prosregnet.networks.gland import GlandNetwork
from prosregnet.networks.storage import load_arrays

_SLAB_SLICES = 40  # bounds the memory of the search
_MARGINS = np.array([8, 28, 28])  # slices and pixels about the gland
_OFF_CENTRE_MM = 90.0


@dataclass(frozen=True, eq=False)
class Outline:
    """Probabilities on the stack's grid."""

    gland: Array
    peripheral: Array
    """Given that the place is gland."""
    certainty: float
    """The Dice that the network expects of its own outline, lowered where the mirror image gives another."""


def outline_gland(stack: Stack, weights: Path, device: str, rough: Mask | None = None) -> Outline:
    """A `rough` mask on the stack's grid says where to look, and saves the search."""
    network = _network(weights, weights.stat().st_mtime_ns if weights.exists() else 0, device)
    if rough is None:
        slabs = np.array_split(stack.contrast, -(-len(stack.contrast) // _SLAB_SLICES))
        rough = _likeliest_piece(expit(np.concatenate(_logits(network, slabs), axis=1)[0]) * stack.covered)
    gland, peripheral = np.zeros((2, *stack.grid.shape), np.float32)
    if not rough.any():
        return Outline(gland, peripheral, 0.0)
    places = np.argwhere(rough)
    box = tuple(map(slice, np.maximum(places.min(axis=0) - _MARGINS, 0), places.max(axis=0) + _MARGINS + 1))
    near = stack.contrast[box]
    as_is, reversed_ = _logits(network, [near, near[..., ::-1]])
    views = np.stack([as_is, reversed_[..., ::-1]])
    gland[box], peripheral[box] = expit(ndimage.gaussian_filter(views.mean(axis=0), (0, 0, 1, 1)))
    gland *= stack.covered
    piece = _likeliest_piece(gland)
    plain, mirrored = expit(views[:, 0]) * stack.covered[box]
    certainty = 2 * (np.minimum(plain, mirrored) * piece[box]).sum() / (piece.sum() + np.maximum(plain, mirrored).sum())
    filled = np.stack([ndimage.binary_fill_holes(each) for each in piece[box]])
    gland[(gland > 0.5) & ~piece] = 0
    gland[box][filled & ~piece[box]] = 1
    return Outline(gland, peripheral, float(certainty))


@cache
def _network(weights: Path, _modified: int, device: str) -> GlandNetwork:
    try:
        network = GlandNetwork(load_arrays(weights).tensors, choose_device(device))
        network.logits(np.zeros((2, 1, 1), np.float32))
    except (KeyError, ValueError, RuntimeError) as error:
        raise InputError(f"{weights} holds another network. Give weights from `prosregnet train gland`.") from error
    return network


def _logits(network: GlandNetwork, contrasts: Sequence[Array]) -> list[Array]:
    return in_batches(lambda batch: [network.logits(each) for each in batch], contrasts, network.device, on_cpu=1)


def _likeliest_piece(probability: Array) -> Mask:
    """The connected part with the most confident voxels, preferring the middle of the field of view."""
    labels, count = ndimage.label(probability > 0.5)
    if not count:
        return np.zeros(labels.shape, bool)
    rows, columns = (PIXEL_MM * (np.arange(side) - side / 2) for side in labels.shape[1:])
    nearness = np.exp(-(rows[:, None] ** 2 + columns**2) / (2 * _OFF_CENTRE_MM**2))
    scores = np.bincount(labels.ravel(), (probability**8 * nearness).ravel())
    piece: Mask = labels == 1 + scores[1:].argmax()
    return piece
