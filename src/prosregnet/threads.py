"""Doing a step's parts side by side. NumPy, OpenCV, GEOS and zlib all work outside Python's lock."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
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
