"""Training a network by name."""

from importlib import import_module

from prosregnet.errors import InputError
from prosregnet.progress import Progress, silent
from prosregnet.training.options import TrainingOptions

_RECIPES = {
    "prosregnet": "histology.prosregnet",
    "best": "histology.best",
    "cnngeometric": "histology.cnngeometric",
    "se-resnet-tps": "histology.se_resnet_tps",
    "voxelmorph": "histology.voxelmorph",
    "trus": "trus.recipe",
    "gland": "gland.recipe",
}
NETWORKS = tuple(_RECIPES)


def train(network: str, options: TrainingOptions, progress: Progress = silent) -> None:
    """Train `network` into `options.out`, resuming a run that was stopped there."""
    if network not in NETWORKS:
        raise InputError(f"There is no network {network!r}. Choose from {', '.join(NETWORKS)}.")
    if not options.data.is_dir():
        raise InputError(f"{options.data} is not a folder. Give the folder of training cases as --data.")
    import_module(f"prosregnet.training.{_RECIPES[network]}").train(options, progress)
