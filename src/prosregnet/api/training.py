"""Training a network by name."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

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
    "judgement": "histology.judgement",
    "gland": "gland.recipe",
}
NETWORKS = tuple(_RECIPES)


def train_network(
    network: str,
    data: str | Path,
    out: str | Path,
    *,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress = silent,
) -> None:
    """Train `network` on the cases below `data`, into `out`. A run that was stopped there is resumed.

    >>> briefly = {"epochs": 1, "steps_per_epoch": 2, "batch_size": 2, "width": 4}
    >>> prosregnet.train_network("voxelmorph", "patients", "weights", settings=briefly)
    >>> Path("weights/voxelmorph.safetensors").exists()
    True
    """
    overrides = {name: str(value) for name, value in (settings or {}).items()}
    train(network, TrainingOptions(Path(data), Path(out), seed, device, overrides), progress)


def train(network: str, options: TrainingOptions, progress: Progress = silent) -> None:
    if network not in NETWORKS:
        raise InputError(f"There is no network {network!r}. Choose from {', '.join(NETWORKS)}.")
    if not options.data.is_dir():
        raise InputError(f"{options.data} is not a folder. Give the folder of training cases as --data.")
    import_module(f"prosregnet.training.{_RECIPES[network]}").train(options, progress)
