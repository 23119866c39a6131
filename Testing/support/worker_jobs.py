"""Jobs that misbehave in chosen ways, for testing the worker. Run as a script, it is the worker with these added."""

import os
import sys
import time
from pathlib import Path

from prosregnet.errors import InputError


def echo(value):
    print("library noise, with no end of line", end="")
    return {"value": value, "pid": os.getpid()}


def report_for_ever(progress):
    while True:
        progress(0.5, "Half way")
        time.sleep(0.01)


def hang(progress):
    progress(0.5, "Half way")
    time.sleep(600)


def refuse():
    raise InputError("Größe is missing.")


def fail():
    return {}["absent"]


def crash():
    os._exit(139)


if __name__ == "__main__":
    from prosregnet.worker.process import serve

    sys.modules["prosregnet.worker.jobs.trial"] = sys.modules[__name__]
    serve(Path(sys.argv[1]))
