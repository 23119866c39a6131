from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from prosregnet.histology.case.folder.survey import Survey


class Pen(StrEnum):
    CANCER = "cancer"
    IGNORE = "ignore"


def new(
    folder: Annotated[Path, typer.Argument(help="One patient's MRI, slides and outlines, in any layout.")],
    out: Annotated[Path | None, typer.Option(help="The case file; by default case.json in the folder.")] = None,
    take: Annotated[list[str] | None, typer.Option(help="Of things that could be meant, the one; repeatable.")] = None,
    leave_out: Annotated[list[Path] | None, typer.Option(help="A file or folder to pass over; repeatable.")] = None,
    slide: Annotated[list[Path] | None, typer.Option(help="A section's slide; repeat it from apex to base.")] = None,
    right_ink: Annotated[str | None, typer.Option(help="The colour that marks the patient's right.")] = None,
    left_ink: Annotated[str | None, typer.Option(help="The colour that marks the patient's left.")] = None,
) -> None:
    """Write a case file from what lies in a patient's folder."""
    from prosregnet.api.cases import new_case

    written = new_case(
        folder,
        out,
        take=take or (),
        leave_out=leave_out or (),
        slides=slide or (),
        right_ink=right_ink,
        left_ink=left_ink,
    )
    print_survey(written)
    print(f"Wrote {written.path}")


def confirm(
    result: Annotated[Path, typer.Argument(help="A histology result whose slices, sides and turns you have checked.")],
    out: Annotated[Path, typer.Option(help="The case file to write; it may be the one that was registered.")],
    pen: Annotated[Pen | None, typer.Option(case_sensitive=False, help="What is ringed in pen on the slides.")] = None,
) -> None:
    """Write a result's case with its estimates stated."""
    from prosregnet.api import cases

    written = cases.confirm(result, out, pen=pen.value if pen else None)
    _print_lines("Stated as checked:", written.taken)
    _print_lines("Left:", written.left)
    print(f"Wrote {written.path}. Register it to bring the result up to date.")


def print_survey(survey: "Survey") -> None:
    _print_lines("Took, with the sections from apex to base:", survey.taken)
    _print_lines("Left:", survey.left)
    if not (survey.case.gland or survey.case.zones):
        print("There is no gland mask, so the gland is found on the T2.")


def _print_lines(heading: str, lines: list[str]) -> None:
    if lines:
        print(heading, *(f"  {line}" for line in lines), sep="\n")


def add_to(app: typer.Typer) -> None:
    app.command()(new)
    app.command()(confirm)
