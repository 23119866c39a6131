"""SE-ResNet-TPS: a thin-plate spline regressed in one pass from both pictures."""

from pathlib import Path

from prosregnet.histology.methods.pair_method import PairMethod
from prosregnet.networks.histology.se_resnet_tps import SeResNetTps


def load(device: str, weights: Path | None) -> PairMethod:
    return PairMethod("se-resnet-tps", SeResNetTps, device, weights)
