"""Running a cohort's cases on this computer."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from prosregnet.api.cohort.cases import CaseJob, run_case
from prosregnet.results.cohort_summary import CaseOutcome

_CASES_AT_ONCE = 2
"""Most steps of a case use one core, outside Python's lock. Threads, unlike processes, share the model."""


def run_here(jobs: Sequence[CaseJob]) -> Generator[CaseOutcome, None, None]:
    """Yield outcomes as they come. If interrupted, the cases that have begun are finished, and no others."""
    # Two threads on Apple's MPS can abort the process.
    pool = ThreadPoolExecutor(1 if any(job.device == "mps" for job in jobs) else _CASES_AT_ONCE)
    try:
        for future in as_completed([pool.submit(run_case, job) for job in jobs]):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)
