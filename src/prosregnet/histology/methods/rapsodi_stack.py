"""RAPSODI with its first step, which aligns neighbouring sections. It suits sections cut from one true stack."""

from pathlib import Path

from prosregnet.histology.methods.rapsodi import Rapsodi


def load(device: str, weights: Path | None) -> Rapsodi:
    return Rapsodi(weights, stack=True)
