"""Training VoxelMorph on the pictures' difference plus the field's squared gradient."""

from pydantic import Field, NonNegativeFloat

from prosregnet.networks.histology.voxelmorph import VoxelMorph
from prosregnet.progress import Progress
from prosregnet.training.histology.pair_networks import PairSettings, train_pair_network
from prosregnet.training.options import TrainingOptions


class VoxelMorphSettings(PairSettings):
    width: int = Field(32, ge=2)
    smoothness: NonNegativeFloat = 2.0


def train(options: TrainingOptions, progress: Progress) -> None:
    settings = options.settings(VoxelMorphSettings)
    train_pair_network("voxelmorph", VoxelMorph, {"width": settings.width}, settings, options, progress)
