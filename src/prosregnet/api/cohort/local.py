"""Running a cohort's cases on this computer, several at a time."""

import math
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from queue import SimpleQueue

import loky

from prosregnet.api.cohort.cases import CaseJob, failed, load_models, run_case
from prosregnet.networks.devices import choose_device
from prosregnet.results.cohort_summary import CaseOutcome
from prosregnet.threads import CORES

_MOST_PROCESSES = 8
_THREADS_BY_DEVICE = {"cpu": 1, "cuda": 4, "mps": 1}
"""On CUDA, cases share one model and its batches. Two threads on Apple's MPS can abort the process."""
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"), "1")
_IDLE_S = 10
"""After this a helper ends by itself, in case the cohort was killed."""

Runner = Callable[[CaseJob], CaseOutcome]


def run_here(jobs: Sequence[CaseJob]) -> Generator[CaseOutcome, None, None]:
    """Yield outcomes as they come. If interrupted, the cases that have begun are finished, and no others."""
    device = choose_device(jobs[0].device)
    threads = _THREADS_BY_DEVICE[device]
    helpers = min(CORES, loky.cpu_count(), _MOST_PROCESSES, len(jobs)) - 1 if device == "cpu" else 0
    free: SimpleQueue[Runner] = SimpleQueue()
    ended = threading.Event()

    def run(job: CaseJob) -> CaseOutcome:
        runner = free.get()
        try:
            outcome = failed(job, "The cohort was stopped.") if ended.is_set() else runner(job)
        except BrokenExecutor:
            return failed(job, "The process for this case was killed, and may need more memory.")
        except BaseException:
            free.put(runner)
            raise
        free.put(runner)
        return outcome

    with ExitStack() as stack:
        for _ in range(threads):
            free.put(run_case)
        for _ in range(helpers):
            stack.enter_context(_helper(jobs[0].method, free.put))
        pool = ThreadPoolExecutor(threads + helpers)
        stack.callback(pool.shutdown, cancel_futures=True)
        stack.callback(ended.set)
        for future in as_completed([pool.submit(run, job) for job in sorted(jobs, key=_weight, reverse=True)]):
            yield future.result()


def _weight(job: CaseJob) -> float:
    """Long cases go first, so that no core waits long at the end. A raw folder has the most to work out."""
    return job.case_file.stat().st_size if job.case_file.is_file() else math.inf


@contextmanager
def _helper(method: str, when_ready: Callable[[Runner], None]) -> Iterator[None]:
    """A further process, since threads wait for Python's lock. A short cohort does not wait for it to start."""
    process = loky.ProcessPoolExecutor(1, timeout=_IDLE_S, env=_ONE_THREAD)

    def offer(loading: Future[None]) -> None:
        if not loading.cancelled() and not loading.exception():
            when_ready(lambda job: process.submit(run_case, job).result())

    try:
        process.submit(load_models, method, "cpu").add_done_callback(offer)
        yield
    finally:
        process.shutdown(kill_workers=True)
