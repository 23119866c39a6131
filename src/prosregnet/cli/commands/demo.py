from pathlib import Path
from typing import Annotated

import typer

from prosregnet.cli.console import finish, progress_bar


def demo(out: Annotated[Path, typer.Option(help="Folder for the phantoms and results.")] = Path("demo-output")) -> None:
    """Register generated phantoms, and compare with their known answers."""
    from prosregnet.api.demo import run_demo

    with progress_bar() as progress:
        outcomes = run_demo(out, progress)
    for outcome in outcomes:
        print(f"{outcome.title}: error against the known answer {outcome.accuracy}")
        print(f"  Open {(outcome.folder / 'report.html').resolve()}")
    finish([f"{outcome.title}: {reason}" for outcome in outcomes for reason in outcome.review])


def add_to(app: typer.Typer) -> None:
    app.command()(demo)
