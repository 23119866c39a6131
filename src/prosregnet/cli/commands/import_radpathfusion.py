"""`prosregnet import-radpathfusion`."""

from pathlib import Path
from typing import Annotated

import typer

from prosregnet.cli.console import finish
from prosregnet.errors import InputError


def add_to(app: typer.Typer) -> None:
    @app.command("import-radpathfusion")
    def import_radpathfusion(
        study: Annotated[Path, typer.Argument(metavar="STUDY.json", help="A Slicer-RadPathFusion study.")],
        case: Annotated[Path, typer.Argument(metavar="CASE.json", help="The case file to write.")],
    ) -> None:
        """Turn a RadPathFusion study into a case file, and list the files that cannot be found."""
        from prosregnet.histology.case.file import write_case
        from prosregnet.histology.case.radpathfusion import import_study
        from prosregnet.io.files import staged_file

        imported = import_study(study)
        with staged_file(case) as draft:
            write_case(imported.case, draft)
            if case.exists() and case.read_bytes() != draft.read_bytes():
                raise InputError(f"{case} exists, and may hold your edits. Delete it, or give another name.")
        print(f"Wrote {case} with {len(imported.case.sections)} sections.", *imported.notes, sep="\n")
        finish([f"Not found: {path}" for path in imported.missing])
