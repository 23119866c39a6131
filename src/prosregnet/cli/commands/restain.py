from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from prosregnet.cli.console import finish, progress_bar
from prosregnet.errors import InputError

_COMPRESSION = "Of written images. Unless given, JPEG for one colour slide, and otherwise deflate, which loses nothing."
_CHANNEL = "The channel of a multiplex image to align on, by name or number; the nuclear one unless given."
_ANNOTATIONS = "Outlines or objects to carry: QuPath, ImageScope or ASAP. Once for each annotated slide."


class Matcher(StrEnum):
    FFT = "fft"
    ECC = "ecc"
    SIFT = "sift"
    SIFT_ENHANCED = "sift-enhanced"


class Compression(StrEnum):
    JPEG = "jpeg"
    DEFLATE = "deflate"
    LZW = "lzw"


class Role(StrEnum):
    FIXED = "fixed"
    MOVING = "moving"


def restain(
    fixed: Annotated[Path, typer.Argument(help="The slide that stays as it is, usually the H&E.")],
    moving: Annotated[list[Path], typer.Argument(help="The slides to align to it, best in the order of cutting.")],
    out: Annotated[Path, typer.Option(help="The result folder: new, empty, or an earlier result.")],
    matcher: Annotated[Matcher, typer.Option(case_sensitive=False, help="How patches are matched.")] = Matcher.FFT,
    deformable: Annotated[bool, typer.Option("--deformable", help="Add a smooth field, for serial sections.")] = False,
    write_image: Annotated[bool, typer.Option("--write-image", help="Write the aligned slide as OME-TIFF.")] = False,
    merge: Annotated[bool, typer.Option("--merge", help="Write all slides as the channels of one OME-TIFF.")] = False,
    compression: Annotated[Compression | None, typer.Option(case_sensitive=False, help=_COMPRESSION)] = None,
    quality: Annotated[int | None, typer.Option(help="Of JPEG, from 1 to 100; 90 unless given.")] = None,
    channel: Annotated[str | None, typer.Option(help=_CHANNEL, metavar="NAME")] = None,
    annotations: Annotated[list[Path] | None, typer.Option(help=_ANNOTATIONS)] = None,
    annotations_on: Annotated[
        Role | None, typer.Option(help="The slide that they were drawn on; moving unless given.")
    ] = None,
    initial: Annotated[Path | None, typer.Option(help="A transform to start from, instead of searching.")] = None,
    refine: Annotated[bool, typer.Option(help="With --no-refine, the --initial transform is only checked.")] = True,
) -> None:
    """Align re-stained slides, other scans, or serial sections to a slide."""
    from prosregnet.api.restain import register_restain
    from prosregnet.api.restain_panel import register_panel

    options: dict[str, Any] = {
        "matcher": matcher.value,
        "deformable": deformable,
        "write_image": write_image,
        "annotations_on": annotations_on and annotations_on.value,
        "channel": channel,
        "compression": compression and compression.value,
        "quality": quality,
    }
    files, is_panel = annotations or [], len(moving) > 1 or merge
    if is_panel and (initial or not refine):
        raise InputError("--initial and --no-refine are for one moving slide, without --merge. Align that slide alone.")
    if len(files) > 1 and not is_panel:
        raise InputError("A pair of slides takes one annotation file. Export its objects together.")
    with progress_bar() as progress:
        result = (
            register_panel(fixed, moving, out, merge=merge, annotations=files, progress=progress, **options)
            if is_panel
            else register_restain(
                fixed,
                moving[0],
                out,
                annotations=next(iter(files), None),
                initial=initial,
                refine=refine,
                progress=progress,
                **options,
            )
        )
    print(result.summary)
    print(f"The result is in {out}. Open {out / 'report.html'} to review it.")
    finish(result.record.review)


def add_to(app: typer.Typer) -> None:
    app.command()(restain)
