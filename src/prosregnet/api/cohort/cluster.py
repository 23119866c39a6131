"""Running a cohort's cases on a Dask cluster."""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError

from prosregnet.api.cohort.cases import CaseJob, run_case
from prosregnet.errors import InputError
from prosregnet.results.cohort_summary import CaseOutcome, Status

_CONNECT_TIMEOUT_S = 10
_POLL_S = 1


def run_on_cluster(
    jobs: Sequence[CaseJob], address: str, on_wait: Callable[[int], None]
) -> Generator[CaseOutcome, None, None]:
    """Yield outcomes as they come. `on_wait` hears the number of workers each second, and may raise to cancel."""
    try:
        import distributed
    except ImportError as error:
        raise InputError('--scheduler needs Dask. Install it with: pip install "prosregnet[cluster]"') from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` prints."
        ) from error
    with client:
        # The scheduler gives a dead worker's cases to another, and gives up on one that keeps killing them.
        pending = dict(zip(client.map(run_case, jobs, pure=False), jobs, strict=True))
        while pending:
            try:
                done = distributed.wait(list(pending), timeout=_POLL_S, return_when="FIRST_COMPLETED").done
            except TimeoutError:
                on_wait(len(client.nthreads()))
                continue
            for future in done:
                job = pending.pop(future)
                try:
                    outcome = future.result()
                except (Exception, CancelledError) as error:
                    outcome = CaseOutcome(job.name, Status.ERROR, [f"The cluster did not finish this case: {error}"])
                yield outcome
