"""`prosregnet cohort`."""

from pathlib import Path
from typing import Annotated

import typer

from prosregnet.cli.console import EXIT_BAD_INPUT, Device, DeviceOption, MethodOption, finish, progress_bar, warn


def cohort(
    folder: Annotated[Path, typer.Argument(help="Every case.json and patient's folder below this one is registered.")],
    out: Annotated[Path, typer.Option(help="A new folder, or an earlier cohort's to resume.")],
    method: MethodOption = "best",
    device: DeviceOption = Device.AUTO,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler whose workers see the same paths.")
    ] = None,
) -> None:
    """Register many cases, going on past bad ones and skipping those that are up to date."""
    from prosregnet.api.cohort.running import register_cohort
    from prosregnet.results.cohort_summary import INDEX_FILE, Status
    from prosregnet.results.reasons import State

    with progress_bar() as progress:
        outcomes = register_cohort(
            folder, out, method=method, device=device.value, scheduler=scheduler, progress=progress
        )
    failed = [each for each in outcomes if each.failed]
    unchanged = sum(each.reused for each in outcomes)
    print(f"{len(outcomes) - len(failed) - unchanged} registered, {unchanged} unchanged, {len(failed)} failed.")
    if unverified := sum(each.state == State.NOT_VERIFIED for each in outcomes):
        print(f"Not verified: {unverified}. Their reports say why.")
    print(f"Open {out / INDEX_FILE} to review them.")
    for each in failed:
        warn("\n  ".join([f"Error in {each.name}:", *each.messages]))
    if failed:
        raise typer.Exit(1 if any(each.status is Status.ERROR for each in failed) else EXIT_BAD_INPUT)
    finish([f"{each.name}: {message}" for each in outcomes for message in each.messages])


def add_to(app: typer.Typer) -> None:
    app.command()(cohort)
