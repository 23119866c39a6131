"""The trained networks, loaded once."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import torch
from torch import nn

from prosregnet.errors import InputError
from prosregnet.networks.storage import SHIPPED_FOLDER, load_weights
from prosregnet.networks.trus.gland_fields import GlandFieldNet
from prosregnet.networks.trus.pose_regressor import PoseRegressor
from prosregnet.networks.trus.reversal import ReversalNet
from prosregnet.networks.trus.tre_regressor import TreRegressor
from prosregnet.trus.calibration import Calibration
from prosregnet.trus.working.sampling import CPU, volume_device

FOLDS = 4
TRUS_NETWORKS = ("trus0", "trus1", "trus2", "trus3")
FIELD_WEIGHTS = "trus.safetensors"
POSE_WEIGHTS = "trus-pose.safetensors"
REGRESSOR_WEIGHTS = "trus-cnn.safetensors"
SIZE_WEIGHTS = "trus-size.safetensors"
CALIBRATION_FILE = "trus-calibration.json"

Network = TypeVar("Network", bound=nn.Module)


@dataclass(frozen=True)
class Networks:
    trus: tuple[nn.Module, ...]
    """Each was trained without a different quarter of the patients."""
    mr: nn.Module
    reversal: nn.Module
    trus_pose: nn.Module
    mr_pose: nn.Module
    regressor: nn.Module
    trus_size: nn.Module
    calibration: Calibration
    device: torch.device


@lru_cache(maxsize=2)
def load_networks(folder: Path | None = None, device_name: str = "auto") -> Networks:
    """The shipped networks, or those that `prosregnet train trus` wrote to `folder`.

    `auto` is the processor, which finishes a pair before CUDA has started.
    """
    folder, device = folder or SHIPPED_FOLDER, CPU if device_name == "auto" else volume_device(device_name)
    readers = nn.ModuleDict({name: GlandFieldNet() for name in [*TRUS_NETWORKS, "mr"]})
    readers["reversal"] = ReversalNet()
    _loaded(readers, folder / FIELD_WEIGHTS, device)
    poses = _loaded(nn.ModuleDict({"trus": PoseRegressor(), "mr": PoseRegressor()}), folder / POSE_WEIGHTS, device)
    regressor = _loaded(TreRegressor(), folder / REGRESSOR_WEIGHTS, device)
    trus = tuple(readers[name] for name in TRUS_NETWORKS)
    size, calibration = _calibration_in(folder, device)
    return Networks(
        trus, readers["mr"], readers["reversal"], poses["trus"], poses["mr"], regressor, size, calibration, device
    )


def placed(network: Network, device: torch.device) -> Network:
    network.to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
    return network


def _calibration_in(folder: Path, device: torch.device) -> tuple[nn.Module, Calibration]:
    """Weights from before calibrations were stored were trained at the shipped blur, and take the shipped one."""
    folder = folder if (folder / CALIBRATION_FILE).exists() else SHIPPED_FOLDER
    try:
        calibration = Calibration.model_validate_json((folder / CALIBRATION_FILE).read_bytes())
        return _loaded(PoseRegressor(3), folder / SIZE_WEIGHTS, device), calibration
    except (ValueError, InputError) as error:
        raise InputError(
            f"{folder / CALIBRATION_FILE} or {SIZE_WEIGHTS} beside it is missing or damaged. Write both again with "
            "`train trus --set only=calibration`."
        ) from error


def _loaded(network: Network, path: Path, device: torch.device) -> Network:
    try:
        network.load_state_dict(load_weights(path).tensors)
    except RuntimeError as error:
        raise InputError(f"{path} holds another network. Give the folder that `train trus` wrote.") from error
    return placed(network, device).eval().requires_grad_(False)
