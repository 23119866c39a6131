"""Running a network's work in batches that suit its device.

On a processor, each thread takes whole batches. Threads that share every operation, as torch's own do, spin while they
wait for the slowest, which is ruinous while anything else needs a core.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain
from typing import TypeVar

import torch

from prosregnet.threads import lasting_pool

_AT_ONCE_ON_GPU = 256
_threads_allowed: ContextVar[int] = ContextVar("threads_allowed")

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_batches(
    work: Callable[[Sequence[Item]], Sequence[Outcome]], items: Sequence[Item], device: torch.device, on_cpu: int
) -> list[Outcome]:
    """`work` gives an outcome for each item of a batch. `on_cpu` is the most items that stay in a processor's cache."""
    if not items:
        return []
    with threads_for_batches() as threads:
        size = min(on_cpu, -(-len(items) // threads)) if device.type == "cpu" else _AT_ONCE_ON_GPU
        batches = [items[start : start + size] for start in range(0, len(items), size)]
        is_shared = device.type == "cpu" and min(threads, len(batches)) > 1
        done = lasting_pool("networks", threads, _work_alone).map(work, batches) if is_shared else map(work, batches)
        return list(chain.from_iterable(done))


@contextmanager
def threads_for_batches() -> Iterator[int]:
    """Meanwhile torch's own threads rest, and `in_batches` has as many. Yields their number."""
    if threads := _threads_allowed.get(0):
        yield threads
        return
    threads = torch.get_num_threads()
    token = _threads_allowed.set(threads)
    torch.set_num_threads(1)
    try:
        yield threads
    finally:
        torch.set_num_threads(threads)
        _threads_allowed.reset(token)


def _work_alone() -> None:
    # The first call in a thread resets its count to the default, so it must come before ours.
    torch.get_num_threads()
    torch.set_num_threads(1)
