from pathlib import Path
from typing import Annotated

import typer

from prosregnet.cli.commands.cases import print_survey
from prosregnet.cli.console import Device, DeviceOption, MethodOption, finish, progress_bar


def register(
    case: Annotated[Path, typer.Argument(help="A case file, or a patient's folder.")],
    out: Annotated[Path, typer.Option(help="The result folder: new, empty, or an earlier result.")],
    method: MethodOption = "best",
    device: DeviceOption = Device.AUTO,
    output_pixel_um: Annotated[float | None, typer.Option(help="Pixel size of histology.nrrd.")] = None,
    weights: Annotated[Path | None, typer.Option(help="A folder written by `prosregnet train`.")] = None,
) -> None:
    """Map histology sections and their cancer outlines onto the MRI."""
    from prosregnet.api import histology
    from prosregnet.histology.case.folder.listing import case_file_in
    from prosregnet.histology.case.folder.survey import survey_folder
    from prosregnet.results.reasons import State

    survey = survey_folder(case) if case.is_dir() and not case_file_in(case) else None
    if survey:
        print_survey(survey)
    with progress_bar() as progress:
        result = histology.register(
            survey.case if survey else case,
            out,
            method=method,
            device=device.value,
            output_pixel_um=output_pixel_um,
            weights=weights,
            progress=progress,
        )
    for section in result.record.sections:
        measures = ", ".join(f"{name} {value:.3f}" for name, value in section.measures.items())
        print(f"{section.id} on slice {section.mri_slice}: {measures}")
    if (cutting := result.record.cutting) and cutting.tilt_interval_deg:
        low, high = cutting.tilt_interval_deg
        print(
            f"The planes lean {cutting.tilt_deg:.0f}° from the MRI's slices (90% interval {low:.0f}° to {high:.0f}°)."
        )
    if result.record.state == State.NOT_VERIFIED:
        print(f"Not verified. {result.record.why_not_verified}")
    print(f"The result is in {out}. Open {out / 'report.html'} to review it.")
    finish(result.record.review)


def add_to(app: typer.Typer) -> None:
    app.command()(register)
