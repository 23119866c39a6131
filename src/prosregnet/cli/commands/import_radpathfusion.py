"""`prosregnet import-radpathfusion`."""

from pathlib import Path
from typing import Annotated

import typer

from prosregnet.cli.console import finish


def add_to(app: typer.Typer) -> None:
    @app.command("import-radpathfusion")
    def import_radpathfusion(
        study: Annotated[Path, typer.Argument(metavar="STUDY.json", help="A Slicer-RadPathFusion study.")],
        case: Annotated[Path, typer.Argument(metavar="CASE.json", help="The case file to write.")],
    ) -> None:
        """Turn a RadPathFusion study into a case file, and list the files that cannot be found."""
        from prosregnet.api import importing

        imported = importing.import_radpathfusion(study, case)
        print(f"Wrote {case} with {len(imported.case.sections)} sections.", *imported.notes, sep="\n")
        finish([f"Not found: {path}" for path in imported.missing])
