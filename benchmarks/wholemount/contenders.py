"""Everything of ours that is compared: the methods, the papers' ablations, and the bounding boxes they start from."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from prosregnet.api.training import train
from prosregnet.histology.inputs.preparation import Pair
from prosregnet.histology.methods.interface import METHODS, SquareMap, load_method
from prosregnet.training.options import TrainingOptions

from .cases import DATA
from .peers import RUNS

Estimator = Callable[[Sequence[Pair]], list[SquareMap]]

_MASKS_ONLY = "-masks-only"
_NO_SQUEEZE = "se-resnet-tps-no-squeeze"
OURS = (*METHODS, f"best{_MASKS_ONLY}", f"prosregnet{_MASKS_ONLY}", _NO_SQUEEZE, "boxes")


def estimator(name: str, device: str = "cpu") -> Estimator:
    if name == "boxes":
        return lambda pairs: [SquareMap(lambda points: points) for _ in pairs]
    if name.endswith(_MASKS_ONLY):
        estimate = estimator(name.removesuffix(_MASKS_ONLY), device)
        return lambda pairs: estimate([replace(pair, section=replace(pair.section, picture=None)) for pair in pairs])
    if name == _NO_SQUEEZE:
        # These weights do not ship, so the first run trains them.
        folder = RUNS / name
        if not (folder / "se-resnet-tps.safetensors").exists():
            train("se-resnet-tps", TrainingOptions(DATA, folder, overrides={"squeeze": "false"}))
        return load_method("se-resnet-tps", device, folder).estimate
    return load_method(name, device).estimate
