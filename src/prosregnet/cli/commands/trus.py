from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Annotated

import typer

from prosregnet.cli.console import Device, DeviceOption, finish, progress_bar, warn
from prosregnet.trus.choices import MetricName, OptimizerName

if TYPE_CHECKING:
    from prosregnet.results.trus import MeasuredError

# Text rather than paths, since each may also be JSON that chooses inside a file.
Mr = Annotated[str, typer.Option(metavar="PATH", help="The T2 MR: NIfTI, NRRD, MHA or a DICOM folder.")]
Trus = Annotated[str, typer.Option(metavar="PATH", help="The 3D ultrasound, with its true spacing.")]
MrGland = Annotated[str | None, typer.Option(metavar="PATH", help="Gland mask on the MR; else it is found.")]
TrusGland = Annotated[str | None, typer.Option(metavar="PATH", help="Gland mask on the ultrasound, if drawn.")]
Guide = Annotated[Path | None, typer.Option(help="CSV of point pairs that steer the pose.")]
Landmarks = Annotated[Path | None, typer.Option(help="CSV of point pairs, only to measure the pose.")]
Targets = Annotated[str | None, typer.Option(metavar="PATH", help="Points or a lesion mask on the MR, to carry over.")]
Cores = Annotated[str | None, typer.Option(metavar="PATH", help="Points or a mask on the ultrasound, to carry back.")]
AxesConfirmed = Annotated[bool, typer.Option("--axes-confirmed", help="You have checked the ultrasound's sides.")]
Weights = Annotated[Path | None, typer.Option(help="A folder written by `train trus`, for the shipped networks.")]


def register(
    mr: Mr,
    trus: Trus,
    out: Annotated[Path, typer.Option(help="Folder for the result.")],
    mr_gland: MrGland = None,
    trus_gland: TrusGland = None,
    initial: Annotated[Path | None, typer.Option(help="Rigid start, from MR to ultrasound points.")] = None,
    refine: Annotated[bool, typer.Option("--refine", help="Keep --initial, and only settle it locally.")] = False,
    deformable: Annotated[bool, typer.Option("--deformable", help="Also follow the probe's pressure.")] = False,
    guide: Guide = None,
    landmarks: Landmarks = None,
    targets: Targets = None,
    cores: Cores = None,
    axes_confirmed: AxesConfirmed = False,
    case_id: Annotated[str | None, typer.Option("--id", help="The report's title; else the folder's name.")] = None,
    metric: MetricName = MetricName.LEARNED,
    optimizer: OptimizerName = OptimizerName.DINO,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    weights: Weights = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Align an ultrasound to an MR, rigidly unless --deformable."""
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
            refine=refine,
            deformable=deformable,
            guide=guide,
            targets=targets,
            cores=cores,
            axes_confirmed=axes_confirmed,
            case_id=case_id,
            metric=metric,
            optimizer=optimizer,
            landmarks=landmarks,
            seed=seed,
            weights=weights,
            device=device,
            progress=progress,
        ).record
    print(_describe(record.shown_estimate_mm, *(record.measures[f"estimated_tre_{end}_mm"] for end in ("low", "high"))))
    print(_describe_measured(record.measured))
    print(f"Report: {out / REPORT_FILE}")
    finish(record.review)


def score(
    mr: Mr,
    trus: Trus,
    transform: Annotated[Path, typer.Option(help="Rigid transform from MR to ultrasound points.")],
    mr_gland: MrGland = None,
    trus_gland: TrusGland = None,
    guide: Guide = None,
    landmarks: Landmarks = None,
    axes_confirmed: AxesConfirmed = False,
    weights: Weights = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Print a pose's estimated surface misalignment in millimetres."""
    from prosregnet.api.trus import score_trus

    found = score_trus(
        mr,
        trus,
        transform,
        mr_gland=mr_gland,
        trus_gland=trus_gland,
        guide=guide,
        landmarks=landmarks,
        axes_confirmed=axes_confirmed,
        weights=weights,
        device=device,
    )
    print(f"{found.error_mm:.2f}", flush=True)  # alone on standard output, for scripts
    warn(_describe(None, *found.interval_mm))
    warn(_describe_measured(found.measured))
    finish([reason.text for reason in (*found.doubts, *found.measured.reasons)])


def _describe(error_mm: float | None, low_mm: float, high_mm: float) -> str:
    expected = "" if error_mm is None else f", and {error_mm:.1f} mm on average"
    return (
        f"Estimated surface misalignment: {low_mm:.1f} to {high_mm:.1f} mm nine times in ten{expected}. "
        "It is not the needle's error."
    )


def _describe_measured(measured: "MeasuredError") -> str:
    kinds = {"landmark error": measured.landmark_errors_mm, "at each guide pair, left out": measured.guide_errors_mm}
    lines = [
        f"Measured {kind}: {fmean(errors_mm):.1f} mm ({', '.join(f'{each:.1f}' for each in errors_mm[:20])})"
        for kind, errors_mm in kinds.items()
        if errors_mm
    ]
    if not measured.verifies and not measured.reasons:
        lines.append("Not verified: that takes two or more point pairs, in --landmarks or --guide.")
    return "\n".join(lines)


def add_to(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, help="Register an MR to a 3D transrectal ultrasound.")
    group.command()(register)
    group.command()(score)
    app.add_typer(group, name="trus")
