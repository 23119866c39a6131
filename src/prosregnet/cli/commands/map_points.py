"""`prosregnet map-points`."""

from pathlib import Path
from typing import Annotated

import typer

from prosregnet.cli.console import finish, warn

_FRAMES = "mri or section for histology, trus or mr for ultrasound, fixed or moving for slides."


def add_to(app: typer.Typer) -> None:
    @app.command("map-points")
    def map_points(
        result: Annotated[Path, typer.Argument(help="A result folder.")],
        table: Annotated[Path, typer.Argument(metavar="IN.csv", help="The points, under a header.")],
        out: Annotated[Path, typer.Argument(metavar="OUT.csv", help="The same rows, with the mapped points.")],
        to: Annotated[str, typer.Option(metavar="FRAME", help=_FRAMES)],
    ) -> None:
        """Carry a table of points from one side of a result to the other."""
        from prosregnet.api import points

        mapped = points.map_points(result, table, out, to=to)
        print(f"Mapped {mapped.count} points to {out}")
        for reason in mapped.review:
            warn(f"The result needs review: {reason}")
        finish(
            [f"Rows left empty, as their points lie {cause}: {count}." for cause, count in mapped.left_empty.items()]
        )
