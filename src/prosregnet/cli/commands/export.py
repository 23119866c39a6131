"""`prosregnet export`."""

from pathlib import Path
from typing import Annotated

import typer

from prosregnet.cli.console import progress_bar, warn


def export(
    result: Annotated[Path, typer.Argument(help="A histology result folder.")],
    format: Annotated[str, typer.Option(metavar="dicom-seg|geojson|foci|ome-tiff", help="What to write.")],
    out: Annotated[Path, typer.Option(help="The file; for geojson and ome-tiff, a folder for one file a section.")],
    section: Annotated[str | None, typer.Option(help="For geojson and ome-tiff: only this section.")] = None,
    source: Annotated[
        Path | None, typer.Option(help="Where the DICOM series or the slides are, if not where they were registered.")
    ] = None,
    series: Annotated[str | None, typer.Option(help="Which series in --source, if it holds several.")] = None,
) -> None:
    """Give a result to other tools: DICOM SEG, QuPath outlines, a table of foci, or full-resolution sections."""
    from prosregnet.api.exports.exporting import export_result

    with progress_bar() as progress:
        exported = export_result(
            result, out, format=format, section=section, source=source, series=series, progress=progress
        )
    for path in exported.files:
        print(f"Wrote {path}")
    for note in exported.notes:
        warn(f"Note: {note}")


def add_to(app: typer.Typer) -> None:
    app.command()(export)
