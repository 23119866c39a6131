from pathlib import Path
from typing import Annotated

import typer

from prosregnet.cli.console import Device, DeviceOption, finish, progress_bar, warn
from prosregnet.trus.choices import MetricName, OptimizerName

# Text rather than paths, since each may also be JSON that chooses inside a file.
Mr = Annotated[str, typer.Option(metavar="PATH", help="The T2 MR: NIfTI, NRRD, MHA or a DICOM folder.")]
Trus = Annotated[str, typer.Option(metavar="PATH", help="The 3D ultrasound, with its true spacing.")]
MrGland = Annotated[str | None, typer.Option(metavar="PATH", help="Gland mask on the MR; else it is found.")]
TrusGland = Annotated[str | None, typer.Option(metavar="PATH", help="Gland mask on the ultrasound, if drawn.")]
Weights = Annotated[Path | None, typer.Option(help="A folder written by `train trus`, for the shipped networks.")]


def register(
    mr: Mr,
    trus: Trus,
    out: Annotated[Path, typer.Option(help="Folder for the result.")],
    mr_gland: MrGland = None,
    trus_gland: TrusGland = None,
    initial: Annotated[Path | None, typer.Option(help="Rigid start, from MR to ultrasound points.")] = None,
    metric: MetricName = MetricName.LEARNED,
    optimizer: OptimizerName = OptimizerName.DINO,
    landmarks: Annotated[Path | None, typer.Option(help="CSV of point pairs, only to measure the result.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    weights: Weights = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Align an ultrasound rigidly to an MR."""
    from prosregnet.api.trus import register_trus
    from prosregnet.report.page import REPORT_FILE

    with progress_bar() as progress:
        record = register_trus(
            mr,
            trus,
            out,
            mr_gland=mr_gland,
            trus_gland=trus_gland,
            initial=initial,
            metric=metric,
            optimizer=optimizer,
            landmarks=landmarks,
            seed=seed,
            weights=weights,
            device=device,
            progress=progress,
        ).record
    print(_describe(*(record.measures[f"estimated_tre{part}_mm"] for part in ("", "_low", "_high"))))
    if record.landmark_errors_mm:
        print(f"Measured landmark error: {record.measures['landmark_error_mm']:.1f} mm")
    print(f"Report: {out / REPORT_FILE}")
    finish(record.review)


def score(
    mr: Mr,
    trus: Trus,
    transform: Annotated[Path, typer.Option(help="Rigid transform from MR to ultrasound points.")],
    mr_gland: MrGland = None,
    trus_gland: TrusGland = None,
    weights: Weights = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Print a pose's estimated surface misalignment in millimetres."""
    from prosregnet.api.trus import score_trus

    found = score_trus(mr, trus, transform, mr_gland=mr_gland, trus_gland=trus_gland, weights=weights, device=device)
    print(f"{found.error_mm:.2f}", flush=True)  # alone on standard output, for scripts
    warn(_describe(found.error_mm, *found.interval_mm))
    finish(found.doubts)


def _describe(error_mm: float, low_mm: float, high_mm: float) -> str:
    return (
        f"Estimated surface misalignment: {error_mm:.1f} mm (90% interval {low_mm:.1f} to {high_mm:.1f} mm). "
        "It is not the needle's error."
    )


def add_to(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="Register an MR to a 3D transrectal ultrasound.")
    group.command()(register)
    group.command()(score)
    app.add_typer(group, name="trus")
