from pathlib import Path
from typing import Annotated

import typer

from prosregnet.cli.console import Device, DeviceOption, progress_bar
from prosregnet.errors import InputError


def train(
    network: Annotated[str, typer.Argument(help="The name of a histology method, judgement, gland or trus.")],
    data: Annotated[Path, typer.Option(help="Training cases. Folders named validation are never read.")],
    out: Annotated[Path, typer.Option(help="Folder for checkpoints and weights. Run again to resume.")],
    settings: Annotated[list[str] | None, typer.Option("--set", help="NAME=VALUE; may be repeated.")] = None,
    seed: int = 0,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Train a network on your own data."""
    from prosregnet.api import training

    overrides = {}
    for setting in settings or []:
        name, equals, overrides[name] = setting.partition("=")
        if not equals:
            raise InputError(f"--set {setting} has no value. Write it as NAME=VALUE.")
    with progress_bar() as progress:
        training.train_network(
            network, data, out, settings=overrides, seed=seed, device=device.value, progress=progress
        )
    print(f"The weights are in {out}")


def add_to(app: typer.Typer) -> None:
    app.command()(train)
