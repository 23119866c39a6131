"""The worker's side of `messages/`. It stays alive between jobs, so `functools.cache` keeps things warm."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeAlias

from prosregnet.progress import Progress
from prosregnet.worker.wire import Answer, Job

Handler: TypeAlias = Callable[[Any, Progress], Answer]
_handlers: dict[type, Handler[Any]] = {}


def handles(kind: type[Job[Answer]]) -> Callable[[Handler[Answer]], Handler[Answer]]:
    return lambda handler: _handlers.setdefault(kind, handler)


def perform(job: Job[Answer], progress: Progress) -> Answer:
    if type(job) not in _handlers:  # Loaded only now, as one module's jobs should not wait for another's libraries.
        import_module(f"{__name__}.{type(job).__module__.rpartition('.')[2]}")
    answer: Answer = _handlers[type(job)](job, progress)
    return answer
