"""A whole cohort: its cases, then its summary and index page."""

from contextlib import closing
from pathlib import Path

from prosregnet.api.cohort.cases import CaseJob
from prosregnet.api.cohort.cluster import run_on_cluster
from prosregnet.api.cohort.finding import STATE_FOLDER, find_cases
from prosregnet.api.cohort.local import run_here
from prosregnet.errors import InputError
from prosregnet.histology.methods.interface import METHODS
from prosregnet.progress import Progress, silent
from prosregnet.report.cohort import write_index
from prosregnet.results.cohort_summary import INDEX_FILE, SUMMARY_FILE, CaseOutcome, write_summary
from prosregnet.results.folder import RESULT_FILE


def register_cohort(
    folder: str | Path,
    out: str | Path,
    *,
    method: str = "best",
    device: str = "auto",
    scheduler: str | None = None,
    progress: Progress = silent,
) -> list[CaseOutcome]:
    """Register every `case.json` below `folder` whose result in `out` is missing or out of date.

    A case that fails is reported in its outcome, and raises nothing. `scheduler` is the address of a Dask cluster
    whose workers see the same paths.
    """
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    folder, out = Path(folder).resolve(), Path(out).resolve()
    jobs = [CaseJob(name, file, out, method, device) for name, file in find_cases(folder).items()]
    _claim(out, folder)
    outcomes: list[CaseOutcome] = []

    def report(note: str = "") -> None:
        progress(len(outcomes) / len(jobs), f"{len(outcomes)} of {len(jobs)} cases done{note}")

    report()
    if scheduler:
        finished = run_on_cluster(
            jobs, scheduler, lambda count: report(f", {count} workers" if count else ", no workers")
        )
    else:
        finished = run_here(jobs)
    with closing(finished):
        for outcome in finished:
            outcomes.append(outcome)
            report()
    outcomes.sort(key=lambda outcome: outcome.name)
    write_index(outcomes, out / INDEX_FILE)
    write_summary(outcomes, out / SUMMARY_FILE)
    return outcomes


def _claim(out: Path, folder: Path) -> None:
    """Mark `out` as a cohort's, unless its summary would replace something of the user's."""
    if out == folder or out.is_file() or (out / RESULT_FILE).exists():
        raise InputError(f"{out} cannot take a cohort's results. Choose a new folder, or an earlier cohort's.")
    if not (out / STATE_FOLDER).is_dir() and out.is_dir():
        for entry in out.iterdir():
            if not entry.name.startswith(".") and entry.name not in {"Thumbs.db", "desktop.ini"}:
                raise InputError(f"{out} holds {entry.name}, which no cohort wrote. Choose a new or empty folder.")
    try:
        (out / STATE_FOLDER).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write in {out}: {error.strerror}. Choose another folder.") from error
