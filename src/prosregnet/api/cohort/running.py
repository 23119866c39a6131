"""A whole cohort: its cases, then its summary and index page."""

import gc
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from prosregnet.api.cohort.cases import STOPPED, CaseJob, failed, outcome_if_up_to_date
from prosregnet.api.cohort.cluster import run_on_cluster
from prosregnet.api.cohort.finding import find_cases
from prosregnet.api.cohort.local import run_here
from prosregnet.errors import InputError
from prosregnet.histology.methods.interface import METHODS
from prosregnet.io.class_names import class_key
from prosregnet.progress import Progress, silent
from prosregnet.report.cohort import write_overview
from prosregnet.results.cohort_summary import STATE_FOLDER, CaseOutcome, Status
from prosregnet.results.folder import RESULT_FILE

_CASES_BETWEEN_COLLECTIONS = 10
"""Each case leaves a few megabytes in cycles, and collecting them takes a tenth of a second."""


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

    >>> [each.failed for each in prosregnet.register_cohort("cases", "cohort")]
    [False]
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
    try:
        with closing(finished):
            for outcome in finished:
                outcomes.append(outcome)
                report()
                if len(outcomes) % _CASES_BETWEEN_COLLECTIONS == 0:
                    gc.collect()
    except InputError:  # The cluster cannot be used, and no result has changed.
        raise
    except BaseException:  # The last run's summary no longer holds.
        done = {each.name for each in outcomes}
        left = [job for job in jobs if job.name not in done]
        # At once, in case it is killed, and then again without blaming the cases that are up to date.
        _summarise([*outcomes, *(failed(job, STOPPED) for job in left)], out)
        _summarise([*outcomes, *(outcome_if_up_to_date(job) or failed(job, STOPPED) for job in left)], out)
        raise
    return _summarise(outcomes, out)


def _summarise(outcomes: list[CaseOutcome], out: Path) -> list[CaseOutcome]:
    outcomes = _without_shared_ids(sorted(outcomes, key=lambda outcome: outcome.name))
    write_overview(outcomes, out)
    return outcomes


def _without_shared_ids(outcomes: list[CaseOutcome]) -> list[CaseOutcome]:
    """Pages and tables know a patient by id alone. A default id is known only once its case is registered."""
    names = defaultdict(list)
    for outcome in outcomes:
        names[class_key(outcome.id or "")].append(outcome.name)

    def checked(each: CaseOutcome) -> CaseOutcome:
        others = [name for name in names[class_key(each.id or "")] if name != each.name]
        if each.failed or not each.id or not others:
            return each
        message = f'Its id {each.id} is also that of {", ".join(others[:3])}. Give each case its own "id".'
        return CaseOutcome(each.name, Status.BAD_INPUT, [message], each.id, causes=["Another case has the same id."])

    return [checked(each) for each in outcomes]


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
