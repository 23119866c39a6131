"""What the commands print, and how they end."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import Annotated

import typer

from prosregnet.histology.methods.interface import METHODS
from prosregnet.progress import Progress, silent

EXIT_BAD_INPUT = 2
EXIT_NEEDS_REVIEW = 3


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"
    MPS = "mps"


DeviceOption = Annotated[Device, typer.Option(help="Where networks run; auto takes a GPU for long jobs.")]
MethodOption = Annotated[str, typer.Option(help=f"One of {', '.join(METHODS)}.")]


def warn(message: str) -> None:
    print(message, file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error, drawn only on a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return
    import rich.console
    import rich.progress

    with rich.progress.Progress(
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
        rich.progress.TimeElapsedColumn(),
        rich.progress.TextColumn("{task.description}", markup=False),
        console=rich.console.Console(stderr=True),
        transient=True,
    ) as bar:
        task = bar.add_task("", total=1.0)
        yield lambda fraction, message: bar.update(task, completed=fraction, description=message)


def finish(review: Sequence[str]) -> None:
    """End with status 3 if there are reasons for a person to look at the result."""
    if review:
        warn("\n".join(["Needs review:", *(f"- {reason}" for reason in review)]))
        raise typer.Exit(EXIT_NEEDS_REVIEW)
