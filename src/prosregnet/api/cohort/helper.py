"""A further process for a cohort's cases, since threads would wait for Python's lock.

It is no `multiprocessing` child, which would run a user's unguarded script again.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"), "1")

Outcome = TypeVar("Outcome")


class HelperDied(Exception):
    pass


class Helper:
    def __init__(self) -> None:
        environment = os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        self._process: Any = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment)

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
    """Until its input closes, as it does if the cohort is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C lets a case finish.
    with suppress(EOFError, BrokenPipeError), os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # Whatever a library prints must stay out of the answers.
        while True:
            work, arguments = pickle.load(sys.stdin.buffer)
            answers.write(pickle.dumps(work(*arguments)))
            answers.flush()


if __name__ == "__main__":
    _serve()
