"""All that placing has learned, and its file."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from prosregnet.geometry.affine import Array
from prosregnet.histology.methods.best import Best
from prosregnet.histology.methods.interface import load_method
from prosregnet.histology.placement.comparison import Comparer
from prosregnet.histology.placement.judgement import Judgement
from prosregnet.histology.placement.sides import SideWeights
from prosregnet.networks.storage import SHIPPED_FOLDER, load_arrays

JUDGEMENT_FILE = "judgement.safetensors"


class Scales(BaseModel):
    """How much each sign weighs."""

    sides: SideWeights
    judgement: Judgement


@dataclass(frozen=True, eq=False)
class Judge:
    method: Best
    usual_textures: Array
    scales: dict[str, Scales]
    """By the source of the MRI's gland. Every sign is weaker on a found one, whose outline is less exact."""

    def comparer(self) -> Comparer:
        return Comparer(self.method, self.usual_textures)


@cache
def load_judge(device: str = "auto", weights: Path | None = None) -> Judge:
    """`weights` is a folder of the default method's. It needs no judgement of its own."""
    method = load_method("best", device, weights)
    assert isinstance(method, Best)
    saved = load_arrays(
        (weights if weights and (weights / JUDGEMENT_FILE).exists() else SHIPPED_FOLDER) / JUDGEMENT_FILE
    )
    return Judge(
        method, saved.tensors["usual_textures"], {name: Scales(**each) for name, each in saved.settings.items()}
    )
