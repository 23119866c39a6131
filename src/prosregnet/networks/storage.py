"""Trained weights, stored as half-precision safetensors with the settings that rebuild their network."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.networks.arrays import fetched

if TYPE_CHECKING:
    import torch

SHIPPED_FOLDER = Path(__file__).parent / "weights"


@dataclass(frozen=True)
class Weights:
    tensors: dict[str, Any]
    settings: dict[str, Any]


def shipped_weights(name: str) -> Path:
    return SHIPPED_FOLDER / f"{name}.safetensors"


def save_weights(network: "torch.nn.Module", path: Path, settings: dict[str, Any] | None = None) -> None:
    save_arrays({name: fetched(tensor) for name, tensor in network.state_dict().items()}, path, settings)


def save_arrays(arrays: Mapping[str, Array], path: Path, settings: dict[str, Any] | None = None) -> None:
    stored = {
        name: each.astype(np.float16 if each.dtype.kind == "f" else each.dtype, "C") for name, each in arrays.items()
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(save(stored, metadata={"settings": json.dumps(settings or {})}))


def load_weights(path: Path) -> Weights:
    """Tensors for `load_state_dict`, which widens them to float32."""
    return _load(path, "pt", "")


def load_arrays(path: Path, beginnings: str | tuple[str, ...] = "") -> Weights:
    """Those whose names begin so, as NumPy's float32."""
    weights = _load(path, "np", beginnings)
    return replace(weights, tensors={name: each.astype(np.float32) for name, each in weights.tensors.items()})


def _load(path: Path, framework: str, beginnings: str | tuple[str, ...]) -> Weights:
    try:
        with safe_open(path, framework=framework) as file:
            names = file.keys()
            settings = json.loads((file.metadata() or {}).get("settings", "{}"))
            return Weights({name: file.get_tensor(name) for name in names if name.startswith(beginnings)}, settings)
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path} is missing or is not a safetensors file. Check the path of the weights.") from error
