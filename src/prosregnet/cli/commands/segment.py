from pathlib import Path
from typing import Annotated

import typer

from prosregnet.cli.console import Device, DeviceOption, finish, progress_bar


def segment(
    t2: Annotated[Path, typer.Argument(help="The axial T2: a volume file, or a folder that holds it.")],
    out: Annotated[Path, typer.Option(help="The result folder: new, empty, or an earlier result.")],
    series: Annotated[str | None, typer.Option(help="The DICOM series' number or description.")] = None,
    device: DeviceOption = Device.AUTO,
    weights: Annotated[Path | None, typer.Option(help="A folder written by `prosregnet train gland`.")] = None,
) -> None:
    """Find the prostate and its peripheral zone on a T2."""
    from prosregnet.api import segmenting

    with progress_bar() as progress:
        result = segmenting.segment(t2, out, series=series, device=device.value, weights=weights, progress=progress)
    print("Gland {gland_ml:.1f} mL, peripheral zone {peripheral_zone_ml:.1f} mL".format_map(result.record.measures))
    print(f"The result is in {out}. Open {out / 'report.html'} to review it.")
    finish(result.record.review)


def add_to(app: typer.Typer) -> None:
    app.command()(segment)
