"""The choice of device."""

import torch

from prosregnet.errors import InputError


def choose_device(name: str = "auto") -> torch.device:
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        # Never Apple's MPS unasked: torch 2.2 lacks 3D kernels there, and two threads on it can abort the process.
        return torch.device("cuda" if available["cuda"] else "cpu")
    if not available.get(name):
        choices = ", ".join(device for device, present in available.items() if present)
        raise InputError(f"The device {name!r} is not available on this computer. Choose auto, {choices}.")
    return torch.device(name)
