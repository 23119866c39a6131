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

METHODS = ("best", "prosregnet", "cnngeometric", "se-resnet-tps", "voxelmorph", "rapsodi", "rapsodi-stack")


@dataclass(frozen=True)
class Estimate:
    """Both functions take (n, 2) points of the MRI's square, and must also answer for points well outside it."""

    mri_to_section: Callable[["Array"], "Array"]
    """Gives points of the section's square."""
    expected_error_mm: Callable[["Array"], "Array"] | None = None


class Method(Protocol):
    @property
    def model(self) -> str | None:
        """What it has learned from, for the record of a result."""

    def estimate(self, pairs: Sequence["Pair"]) -> list[Estimate]:
        """All the pairs of one case, from apex to base."""


@cache
def load_method(name: str, device: str = "auto", weights: Path | None = None) -> Method:
    """`weights` is a folder written by `prosregnet train`. A method is loaded once in a process."""
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    method: Method = import_module(f"prosregnet.histology.methods.{name.replace('-', '_')}").load(device, weights)
    return method
