"""CNNGeometric: ProsRegNet's two stages with a 3×3 spline, trained on the grid loss."""

from pathlib import Path

from prosregnet.histology.methods.prosregnet import TwoStageNetwork


def load(device: str, weights: Path | None) -> TwoStageNetwork:
    return TwoStageNetwork("cnngeometric", device, weights)
