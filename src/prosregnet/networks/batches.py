"""Running a network's work in batches that suit its device."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import TypeVar

from prosregnet.threads import THREADS, lasting_pool, unshared_products

_AT_ONCE_ON_GPU = 256

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def in_batches(
    work: Callable[[Sequence[Item]], Sequence[Outcome]], items: Sequence[Item], device: str, on_cpu: int
) -> list[Outcome]:
    """`work` gives an outcome for each item of a batch. `on_cpu` is the most items that stay in a processor's cache."""
    if not items:
        return []
    size = min(on_cpu, -(-len(items) // THREADS)) if device == "cpu" else _AT_ONCE_ON_GPU
    batches = [items[start : start + size] for start in range(0, len(items), size)]
    is_shared = device == "cpu" and min(THREADS, len(batches)) > 1
    with unshared_products():
        return list(chain.from_iterable((lasting_pool("networks").map if is_shared else map)(work, batches)))
