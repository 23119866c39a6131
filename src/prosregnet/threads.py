"""Doing a step's parts side by side. NumPy, OpenCV, GEOS and zlib all work outside Python's lock."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

THREADS = min(os.cpu_count() or 1, 4)

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


@contextmanager
def begun(work: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[list[Future[Outcome]]]:
    """Leaving early drops the parts that have not started, and waits for the others."""
    pool = ThreadPoolExecutor(THREADS)
    try:
        yield [pool.submit(work, item) for item in items]
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def lasting_pool(purpose: str, threads: int, prepare: Callable[[], None] | None = None) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, purpose, prepare)


if sys.platform != "win32":  # A forked process inherits no threads, and would wait for them for ever.
    os.register_at_fork(after_in_child=lasting_pool.cache_clear)
