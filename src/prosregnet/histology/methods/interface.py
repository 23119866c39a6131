"""What a method is, and finding one by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from prosregnet.errors import InputError

if TYPE_CHECKING:
    from prosregnet.geometry.affine import Array
    from prosregnet.histology.inputs.preparation import Pair

WITHOUT_NETWORKS = ("rapsodi", "rapsodi-stack")
METHODS = ("best", "prosregnet", "cnngeometric", "se-resnet-tps", "voxelmorph", *WITHOUT_NETWORKS)


@dataclass(frozen=True)
class SquareMap:
    """What a method estimates for one pair."""

    mri_to_section: Callable[["Array"], "Array"]
    """From (n, 2) points of the MRI's square, and also well outside it, to points of the section's square."""
    expected_error_mm: float | None = None
    """The mean over the gland, if the section is on its slice and rightly oriented."""
    follows_outline: bool = True
    """False where the textures were trusted above the MRI's outline."""


class Method(Protocol):
    @property
    def model(self) -> str | None:
        """What it has learned from, for the record of a result."""

    def estimate(self, pairs: Sequence["Pair"]) -> list[SquareMap]:
        """All the pairs of one case, from apex to base."""


@cache
def load_method(name: str, device: str = "auto", weights: Path | None = None) -> Method:
    """`weights` is a folder written by `prosregnet train`. A method is loaded once in a process."""
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    method: Method = import_module(f"prosregnet.histology.methods.{name.replace('-', '_')}").load(device, weights)
    return method
