"""How long jobs say where they are. A caller cancels a job by raising from its callback."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Takes the fraction done, from 0 to 1, and what is being done."""


def silent(fraction: float, message: str) -> None:
    """Report to nobody."""


def portion(progress: Progress, start: float, end: float) -> Progress:
    """The progress of a step that fills `start` to `end` of the whole."""
    return lambda fraction, message: progress(start + fraction * (end - start), message)
