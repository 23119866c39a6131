"""The choice of device. Loading torch takes longer than registering a case, so it is asked only about a GPU."""

import ctypes
import sys

from prosregnet.errors import InputError


def choose_device(name: str = "auto") -> str:
    if name == "cpu" or (name == "auto" and not _has_nvidia_driver()):
        return "cpu"
    import torch

    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        # Never Apple's MPS unasked: torch 2.2 lacks 3D kernels there, and two threads on it can abort the process.
        return "cuda" if available["cuda"] else "cpu"
    if not available.get(name):
        choices = ", ".join(device for device, present in available.items() if present)
        raise InputError(f"The device {name!r} is not available on this computer. Choose auto, {choices}.")
    return name


def _has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
