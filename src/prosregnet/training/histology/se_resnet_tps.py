"""Training SE-ResNet-TPS on the pictures' difference plus the spline's bending energy."""

from pydantic import Field, NonNegativeFloat

from prosregnet.errors import InputError
from prosregnet.networks.histology.se_resnet_tps import BLOCKS_BY_DEPTH, SeResNetTps
from prosregnet.progress import Progress
from prosregnet.training.histology.pair_networks import PairSettings, train_pair_network
from prosregnet.training.options import TrainingOptions


class SeResNetSettings(PairSettings):
    """The paper's network is depth 152 and width 64."""

    depth: int = 10
    # With fewer channels, the gradient of a strided 1×1 convolution crashes torch on some processors.
    width: int = Field(16, ge=8)
    grid: int = Field(6, ge=2)
    squeeze: bool = True
    smoothness: NonNegativeFloat = 0.01


def train(options: TrainingOptions, progress: Progress) -> None:
    settings = options.settings(SeResNetSettings)
    if settings.depth not in BLOCKS_BY_DEPTH:
        raise InputError(f"--set depth={settings.depth}: choose from {', '.join(map(str, BLOCKS_BY_DEPTH))}.")
    shape = settings.model_dump(include={"depth", "width", "grid", "squeeze"})
    train_pair_network("se-resnet-tps", SeResNetTps, shape, settings, options, progress)
