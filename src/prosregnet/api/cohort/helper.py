"""A further process for a cohort's cases, since threads would wait for Python's lock.

It is no `multiprocessing` child, which would run a user's unguarded script again.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, BinaryIO, TypeVar

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"), "1")
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)

Outcome = TypeVar("Outcome")


class HelperDied(Exception):
    pass


class Helper:
    def __init__(self) -> None:
        environment = os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        self._process: Any = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, env=environment, creationflags=_NO_WINDOW
        )

    def call(self, work: Callable[..., Outcome], *arguments: object) -> Outcome:
        try:
            self._process.stdin.write(pickle.dumps((work, arguments)))
            self._process.stdin.flush()
            outcome: Outcome = pickle.load(self._process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
            raise HelperDied from error
        return outcome

    def close(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C lets a case finish.
    answers, calls = os.fdopen(os.dup(1), "wb"), SimpleQueue[Any]()
    os.dup2(2, 1)  # Whatever a library prints must stay out of the answers.
    requests = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # On Windows, loading a library waits for whoever reads this.
    threading.Thread(target=_listen, args=[requests, calls], daemon=True).start()
    while True:
        work, arguments = calls.get()
        answers.write(pickle.dumps(work(*arguments)))
        answers.flush()


def _listen(stream: BinaryIO, calls: SimpleQueue[Any]) -> None:
    """The stream closes if the cohort is killed, and then no result may be written behind the back of its next run."""
    try:
        while True:
            calls.put(pickle.load(stream))
    finally:
        os._exit(1)


if __name__ == "__main__":
    _serve()
