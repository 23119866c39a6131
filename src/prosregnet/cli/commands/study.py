"""`prosregnet study`."""

from pathlib import Path
from typing import Annotated

import typer

from prosregnet.cli.console import progress_bar, warn


def study(
    cohort: Annotated[Path, typer.Argument(help="A cohort's results, or any folder above histology results.")],
    out: Annotated[Path, typer.Option(help="A folder for the tables and report.html.")],
    include_flagged: Annotated[
        bool, typer.Option("--include-flagged", help="Also count cases that still need review.")
    ] = False,
) -> None:
    """Pool a cohort's findings: tables of patients, lesions and sectors, and what the MRI found and missed."""
    from prosregnet.api.study import run_study

    with progress_bar() as progress:
        done = run_study(cohort, out, include_flagged=include_flagged, progress=progress)
    print(f"{len(done.counted)} counted, {len(done.left_out)} left out. Open {done.report_path}.")
    for name, cause in done.left_out:
        warn(f"Left out {name}: {cause}")


def add_to(app: typer.Typer) -> None:
    app.command()(study)
