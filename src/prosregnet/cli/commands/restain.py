from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from prosregnet.cli.console import finish, progress_bar


class Matcher(StrEnum):
    FFT = "fft"
    ECC = "ecc"
    SIFT = "sift"
    SIFT_ENHANCED = "sift-enhanced"


class Role(StrEnum):
    FIXED = "fixed"
    MOVING = "moving"


def restain(
    fixed: Annotated[Path, typer.Argument(help="The slide that stays as it is, usually the H&E.")],
    moving: Annotated[Path, typer.Argument(help="The slide to align to it.")],
    out: Annotated[Path, typer.Option(help="The result folder: new, empty, or an earlier result.")],
    matcher: Annotated[Matcher, typer.Option(case_sensitive=False, help="How patches are matched.")] = Matcher.FFT,
    deformable: Annotated[bool, typer.Option("--deformable", help="Add a smooth field, for serial sections.")] = False,
    write_image: Annotated[bool, typer.Option("--write-image", help="Write the aligned slide as OME-TIFF.")] = False,
    annotations: Annotated[Path | None, typer.Option(help="Outlines to carry: QuPath, ImageScope or ASAP.")] = None,
    annotations_on: Annotated[Role, typer.Option(help="The slide that they were drawn on.")] = Role.MOVING,
    initial: Annotated[Path | None, typer.Option(help="A transform to start from, instead of searching.")] = None,
    refine: Annotated[bool, typer.Option(help="With --no-refine, the --initial transform is only checked.")] = True,
) -> None:
    """Align a re-stained slide, another scan, or a serial section to a slide."""
    from prosregnet.api.restain import register_restain

    with progress_bar() as progress:
        result = register_restain(
            fixed,
            moving,
            out,
            matcher=matcher.value,
            deformable=deformable,
            write_image=write_image,
            annotations=annotations,
            annotations_on="fixed" if annotations_on is Role.FIXED else "moving",
            initial=initial,
            refine=refine,
            progress=progress,
        )
    print(result.summary)
    print(f"The result is in {out}. Open {out / 'report.html'} to review it.")
    finish(result.record.review)


def add_to(app: typer.Typer) -> None:
    app.command()(restain)
