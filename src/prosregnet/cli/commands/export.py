"""`prosregnet export`."""

from pathlib import Path
from typing import Annotated

import typer

from prosregnet.cli.console import progress_bar, warn
from prosregnet.errors import InputError


def export(
    result: Annotated[Path, typer.Argument(help="A histology result folder, or a folder above several.")],
    format: Annotated[str, typer.Option(metavar="dicom-seg|geojson|foci|ome-tiff|nnunet", help="What to write.")],
    out: Annotated[str, typer.Option(help="The file, or a folder for several files.", metavar="PATH")],
    section: Annotated[str | None, typer.Option(help="For geojson and ome-tiff: only this section.")] = None,
    source: Annotated[
        Path | None, typer.Option(help="Where the DICOM series or the slides are, if not where they were registered.")
    ] = None,
    series: Annotated[str | None, typer.Option(help="Which series in --source, if it holds several.")] = None,
    include_flagged: Annotated[
        bool,
        typer.Option("--include-flagged", help="For nnunet: also take cases that need review or are not verified."),
    ] = False,
) -> None:
    """Give a result to other tools: DICOM SEG, QuPath outlines, a table of foci, sections, or training data."""
    from prosregnet.api.exports.exporting import export_result

    with progress_bar() as progress:
        exported = export_result(
            result,
            out,
            format=format,
            section=section,
            source=source,
            series=series,
            include_flagged=include_flagged,
            progress=progress,
        )
    for path in exported.files:
        print(f"Wrote {path}")
    for note in exported.notes:
        warn(f"Note: {note}")
    if exported.problems:
        raise InputError(*exported.problems)


def add_to(app: typer.Typer) -> None:
    app.command()(export)
