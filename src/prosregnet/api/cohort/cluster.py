"""Running a cohort's cases on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Any

from prosregnet.api.cohort.cases import CaseJob, failed, run_case
from prosregnet.errors import InputError
from prosregnet.io.files import scratch_folder
from prosregnet.results.cohort_summary import STATE_FOLDER, CaseOutcome

_CONNECT_TIMEOUT_S = 10
_POLL_S = 1
_SHARE_FOLDERS = "Give every worker the cases and the results at the same paths as this computer."


def run_on_cluster(
    jobs: Sequence[CaseJob], address: str, on_wait: Callable[[int], None]
) -> Generator[CaseOutcome, None, None]:
    """Yield an outcome for every job. `on_wait` hears the number of workers each second, and may raise to cancel."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError('--scheduler needs Dask. Install it with: pip install "dask[distributed]"') from error
    # A worker with a disk of its own would write results that no one finds. This folder is new, so it has no copy.
    with scratch_folder(jobs[0].out / STATE_FOLDER) as witness:
        batches, is_first = deque([list(jobs)]), True
        while batches:
            batch, interrupted = batches.popleft(), []
            try:
                client = Client(address, timeout=_CONNECT_TIMEOUT_S)
            except (OSError, ValueError) as error:
                if is_first:
                    raise InputError(
                        f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` prints."
                    ) from error
                yield from (failed(job, "The scheduler went away.") for each in (batch, *batches) for job in each)
                return
            with client:
                if is_first:
                    _check_workers_see(client, witness)
                for job, outcome in _attempt(client, batch, witness, on_wait):
                    if isinstance(outcome, CaseOutcome):
                        yield outcome
                    elif isinstance(outcome, KilledWorker) and len(batch) > 1:
                        # The scheduler blames every case that a dying worker held, so each gets a turn alone.
                        batches.append([job])
                    elif isinstance(outcome, KilledWorker):
                        yield failed(job, "This case kept killing its worker, which may need more memory.")
                    elif is_first:
                        interrupted.append(job)
                    else:
                        yield failed(job, f"The cluster did not finish this case ({type(outcome).__name__}).")
            if interrupted:
                batches.appendleft(interrupted)
            is_first = False


def _check_workers_see(client: Any, witness: Path) -> None:
    if blind := [worker for worker, sees in client.run(os.path.exists, witness, on_error="ignore").items() if not sees]:
        raise InputError(f"The worker {blind[0]} does not see {witness.parents[1]}. {_SHARE_FOLDERS}")


def _attempt(
    client: Any, jobs: Sequence[CaseJob], witness: Path, on_wait: Callable[[int], None]
) -> Iterator[tuple[CaseJob, CaseOutcome | BaseException]]:
    """Each job with its outcome, or with what the cluster raised. A restart cancels them all."""
    from distributed import wait

    pending = dict(zip(client.map(_run_if_shared, jobs, witness=witness, pure=False), jobs, strict=True))
    while pending:
        with suppress(TimeoutError, CancelledError):
            wait(list(pending), timeout=_POLL_S, return_when="FIRST_COMPLETED")
        for future in (done := [future for future in pending if future.done()]):
            try:
                outcome = future.result()
            except (Exception, CancelledError) as error:
                outcome = error
            yield pending.pop(future), outcome
        if not done:
            try:
                workers = len(client.nthreads())
            except (OSError, RuntimeError, CancelledError) as error:
                yield from ((job, error) for job in pending.values())
                return
            on_wait(workers)


def _run_if_shared(job: CaseJob, witness: Path) -> CaseOutcome:
    """For workers that join later."""
    return run_case(job) if witness.exists() else failed(job, f"Its worker does not see the results. {_SHARE_FOLDERS}")
