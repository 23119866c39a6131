"""Adds to Slicer's Python what the core needs. Imports nothing that Slicer does not bundle."""

import tomllib
from pathlib import Path
from subprocess import CalledProcessError

import slicer
import slicer.packaging

from prosregnet.errors import InputError

_PACKAGE = Path(__file__).resolve().parents[1]
_TORCH = "torch"


def missing_requirements() -> list[str]:
    # A built extension carries the project file inside the package; a checkout has it at its root.
    project = next(file for folder in (_PACKAGE, _PACKAGE.parents[1]) if (file := folder / "pyproject.toml").exists())
    requirements = tomllib.loads(project.read_text(encoding="utf-8"))["project"]["dependencies"]
    return [requirement for requirement in requirements if not slicer.packaging.pip_check([requirement])]


def install() -> bool:
    """Install what is missing, and tell whether Slicer must restart before it is used."""
    torch = next((requirement for requirement in missing_requirements() if requirement.startswith(_TORCH)), None)
    try:
        if torch:
            _install_torch(torch.removeprefix(_TORCH))
        slicer.packaging.pip_ensure(
            missing_requirements(),
            constraints=Path(__file__).with_name("slicer-constraints.txt"),
            prompt_install=False,
            prompt_restart=not torch,
            requester="ProsRegNet",
        )
    except (CalledProcessError, RuntimeError) as error:
        raise InputError(
            f"The installation failed ({error}). Check the internet connection and the free disk space, then try again."
        ) from error
    # The PyTorch extension imports torch into the application as it installs it, and may replace NumPy.
    return torch is not None


def _install_torch(versions: str) -> None:
    try:
        import PyTorchUtils
    except ModuleNotFoundError as error:
        raise InputError(
            "The PyTorch extension is missing. Install it from View > Extensions Manager, then restart Slicer."
        ) from error
    PyTorchUtils.PyTorchUtilsLogic().installTorch(askConfirmation=False, torchVersionRequirement=versions)
