"""Trained weights, stored as half-precision safetensors with the settings that rebuild their network."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

from prosregnet.errors import InputError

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
    from safetensors.torch import save

    tensors = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(save(tensors, metadata={"settings": json.dumps(settings or {})}))


def load_weights(path: Path, framework: str = "pt") -> Weights:
    """Read tensors for `load_state_dict`, which widens them to float32, or as arrays with the framework `np`."""
    try:
        with safe_open(path, framework=framework) as file:
            names = file.keys()
            settings = json.loads((file.metadata() or {}).get("settings", "{}"))
            return Weights({name: file.get_tensor(name) for name in names}, settings)
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path} is missing or is not a safetensors file. Check the path of the weights.") from error
