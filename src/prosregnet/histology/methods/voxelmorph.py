"""VoxelMorph: a dense field predicted in one pass from both pictures."""

from pathlib import Path

from prosregnet.histology.methods.pair_method import PairMethod
from prosregnet.networks.histology.voxelmorph import VoxelMorph


def load(device: str, weights: Path | None) -> PairMethod:
    return PairMethod("voxelmorph", VoxelMorph, device, weights)
