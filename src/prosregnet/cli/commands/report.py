"""`prosregnet report`."""

from pathlib import Path
from typing import Annotated

import typer

from prosregnet.cli.console import finish, progress_bar
from prosregnet.errors import InputError


def report(
    results: Annotated[
        list[Path], typer.Argument(metavar="RESULT_OR_COHORT...", help="Result folders of any kind, or cohorts.")
    ],
    verdicts: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Take in a file that a report saved. May be repeated.")
    ] = None,
    least_overlap: Annotated[
        int | None, typer.Option(help="Percent of a focus or an MRI lesion that must lie near the other to match.")
    ] = None,
    least_sampled: Annotated[
        int | None, typer.Option(help="Percent of an MRI lesion that must be sampled to call it a false positive.")
    ] = None,
    tolerance: Annotated[float | None, typer.Option(help="How many millimetres count as near.")] = None,
    least_volume: Annotated[float | None, typer.Option(help="Lesions under this many mL are not counted.")] = None,
) -> None:
    """Write each result's report.html again, with its latest verdicts. A changed rule is stored with the result."""
    from prosregnet.api.report import write_reports

    given = {
        "least_overlap_percent": least_overlap,
        "least_sampled_percent": least_sampled,
        "tolerance_mm": tolerance,
        "least_volume_ml": least_volume,
    }
    rule = {key: value for key, value in given.items() if value is not None}
    with progress_bar() as progress:
        reports = write_reports(*results, verdicts=verdicts or (), rule=rule, progress=progress)
    for path in reports.written:
        print(path)
    if reports.problems:
        raise InputError(*reports.problems)
    finish([f"{path.parent}: {reason}" for path, reasons in reports.written.items() for reason in reasons])


def add_to(app: typer.Typer) -> None:
    app.command()(report)
