"""Jobs that misbehave in chosen ways, for testing the worker. Run as a script, it is the worker with these added."""

import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from prosregnet.errors import InputError
from prosregnet.worker.jobs import handles
from prosregnet.worker.wire import Job


@dataclass(frozen=True)
class Trial(Job):
    behaviour: str
    value: object = None


@handles(Trial)
def behave(job, progress):
    match job.behaviour:
        case "echo":
            print("library noise, with no end of line", end="")
            return {"value": job.value, "pid": os.getpid()}
        case "report_for_ever" | "hang":
            while True:
                progress(0.5, "Half way")
                time.sleep(600 if job.behaviour == "hang" else 0.01)
        case "is_loaded":
            return job.value in sys.modules
        case "refuse":
            raise InputError("Größe is missing.")
        case "crash":
            os._exit(139)
    return {}["absent"]


if __name__ == "__main__":
    from prosregnet.worker.process import serve

    sys.path.insert(0, str(Path(__file__).parents[1]))
    serve(Path(sys.argv[1]))
