"""Doing a step's parts side by side. NumPy, OpenCV, GEOS and zlib all work outside Python's lock."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

_CORES = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
_ALLOWED = os.environ.get("OMP_NUM_THREADS", "")
THREADS = min(_CORES, int(_ALLOWED) if _ALLOWED.isdecimal() and int(_ALLOWED) else _CORES, 4)

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_is_alone = ContextVar("is_alone", default=False)
_counting, _within, _limit = threading.Lock(), 0, ExitStack()
_libraries = cache(ThreadpoolController)


class Pool(ThreadPoolExecutor):
    """Its work sees the context variables of the thread that hands it in."""

    def submit(self, work: Callable[..., Outcome], /, *arguments: object, **options: object) -> Future[Outcome]:
        context = copy_context()
        if not _is_alone.get():
            return super().submit(lambda: context.run(work, *arguments, **options))
        done: Future[Outcome] = Future()
        try:
            done.set_result(work(*arguments, **options))
        except Exception as error:
            done.set_exception(error)
        return done


def in_one_thread(work: Callable[[Item], Outcome], item: Item) -> Outcome:
    """Where every core has work of its own, further threads only wait for each other."""
    context = copy_context()
    context.run(_is_alone.set, True)
    return context.run(work, item)


@contextmanager
def begun(work: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[list[Future[Outcome]]]:
    """Leaving early drops the parts that have not started, and waits for the others."""
    pool = Pool(THREADS)
    try:
        yield [pool.submit(work, item) for item in items]
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def lasting_pool(purpose: str) -> Pool:
    return Pool(THREADS, purpose)


@contextmanager
def unshared_products() -> Iterator[None]:
    """While any thread is within this, each product of matrices is worked out by the thread that asks for it.

    Threads that share a product spin while they wait for the slowest, which is ruinous if anything else needs a core.
    """
    global _within
    with _counting:
        if not _within:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _within += 1
    try:
        yield
    finally:
        with _counting:
            _within -= 1
            if not _within:
                _limit.close()


if sys.platform != "win32":  # A forked process inherits no threads, and would wait for them for ever.
    os.register_at_fork(after_in_child=lasting_pool.cache_clear)
