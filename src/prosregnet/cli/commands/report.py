from pathlib import Path
from typing import Annotated

import typer

from prosregnet.cli.console import finish
from prosregnet.errors import Problems


def report(
    results: Annotated[list[Path], typer.Argument(metavar="RESULT...", help="Result folders of any kind.")],
    least_overlap: Annotated[
        int, typer.Option(help="Percent of the smaller that a focus and an MRI lesion must share to match.")
    ] = 10,
    least_sampled: Annotated[
        int, typer.Option(help="Percent of an MRI lesion that must be sampled to call it a false positive.")
    ] = 50,
) -> None:
    """Write each result's report.html again, with its latest verdicts and notes."""
    from prosregnet.api.report import write_report
    from prosregnet.findings.detection import OverlapRule

    rule = OverlapRule(least_overlap, least_sampled)
    problems, review = Problems(), []
    for folder in results:
        with problems.about():
            path, reasons = write_report(folder, rule)
            print(path)
            review += [f"{folder}: {reason}" for reason in reasons]
    problems.raise_any()
    finish(review)


def add_to(app: typer.Typer) -> None:
    app.command()(report)
