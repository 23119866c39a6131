"""Getting the worker ready before the first click."""

from dataclasses import dataclass

from prosregnet.worker.wire import Job


@dataclass(frozen=True)
class Preload(Job[None]):
    module: str
