"""Running a network's work in batches that suit its device."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import TypeVar

import torch

_AT_ONCE_ON_GPU = 256

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_batches(
    work: Callable[[Sequence[Item]], Sequence[Outcome]], items: Sequence[Item], device: torch.device, on_cpu: int
) -> list[Outcome]:
    """`work` gives an outcome for each item of a batch. `on_cpu` is how many items stay in a processor's cache.

    Each thread of the processor takes whole batches. Threads that share every operation, as torch's own do, all wait
    for the slowest, which is ruinous while another program holds one core.
    """
    size = on_cpu if device.type == "cpu" else _AT_ONCE_ON_GPU
    batches = [items[start : start + size] for start in range(0, len(items), size)]
    threads = torch.get_num_threads()
    if device.type != "cpu" or threads == 1 or not batches:
        return list(chain.from_iterable(map(work, batches)))
    try:
        with ThreadPoolExecutor(threads, initializer=_work_alone) as pool:
            return list(chain.from_iterable(pool.map(work, batches)))
    finally:
        torch.set_num_threads(threads)


def _work_alone() -> None:
    # The first call in a thread resets its count to the default, so it must come before ours.
    torch.get_num_threads()
    torch.set_num_threads(1)
