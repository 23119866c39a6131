"""Getting the worker ready before the first click."""

from importlib import import_module

from prosregnet.progress import Progress
from prosregnet.worker.jobs import handles
from prosregnet.worker.messages.preloading import Preload


@handles(Preload)
def preload(job: Preload, progress: Progress) -> None:
    import_module(job.module)
