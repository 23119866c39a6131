"""Running a cohort's cases on this computer, several at a time."""

import math
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, suppress
from functools import partial
from queue import SimpleQueue

from prosregnet.api.cohort.cases import STOPPED, CaseJob, failed, load_models, outcome_if_up_to_date, run_case
from prosregnet.api.cohort.helper import Helper, HelperDied
from prosregnet.networks.devices import choose_device
from prosregnet.results.cohort_summary import CaseOutcome
from prosregnet.threads import THREADS, in_one_thread

_AT_ONCE_IN_THIS_PROCESS = {"cpu": 1, "cuda": 4, "mps": 1}
"""On CUDA, cases share one model and its batches. Two threads on Apple's MPS can abort the process."""


def run_here(jobs: Sequence[CaseJob]) -> Generator[CaseOutcome, None, None]:
    """Yield outcomes as they come. If interrupted, the cases that have begun are finished, and no others."""
    to_do = []
    for job in jobs:
        if outcome := outcome_if_up_to_date(job):
            yield outcome
        else:
            to_do.append(job)
    if to_do:
        yield from _run_side_by_side(sorted(to_do, key=_weight, reverse=True))


def _run_side_by_side(jobs: Sequence[CaseJob]) -> Generator[CaseOutcome, None, None]:
    device = choose_device(jobs[0].device)
    threads = _AT_ONCE_IN_THIS_PROCESS[device]
    helpers = min(THREADS, len(jobs)) - 1 if device == "cpu" else 0
    free: SimpleQueue[Callable[[CaseJob], CaseOutcome]] = SimpleQueue()
    ended = threading.Event()
    run_one = partial(in_one_thread, run_case) if len(jobs) >= THREADS and device == "cpu" else run_case

    def offer(helper: Helper) -> None:
        """Only once it is ready, so that a short cohort does not wait for it."""
        with suppress(HelperDied):
            helper.call(load_models, jobs[0].method, device)
            free.put(partial(helper.call, run_one))

    def run(job: CaseJob) -> CaseOutcome:
        runner, is_alive = free.get(), True
        try:
            return failed(job, STOPPED) if ended.is_set() else runner(job)
        except HelperDied:
            is_alive = False
            return failed(job, "The process for this case was killed, and may need more memory.")
        finally:
            if is_alive:
                free.put(runner)

    with ExitStack() as stack:
        for _ in range(threads):
            free.put(run_one)
        for _ in range(helpers):
            threading.Thread(target=offer, args=[stack.enter_context(closing(Helper()))]).start()
        pool = ThreadPoolExecutor(threads + helpers)
        stack.callback(pool.shutdown, cancel_futures=True)
        stack.callback(ended.set)
        for future in as_completed([pool.submit(run, job) for job in jobs]):
            yield future.result()


def _weight(job: CaseJob) -> float:
    """Long cases go first, so that no core waits long at the end. A raw folder has the most to work out."""
    return job.case_file.stat().st_size if job.case_file.is_file() else math.inf
