"""The process that runs jobs for Slicer, one at a time, until its input closes.

Run as `python -m prosregnet.worker.process EXCHANGE_FOLDER`. The jobs are in `jobs/`.
"""

import inspect
import os
import sys
import traceback
from importlib import import_module
from pathlib import Path
from typing import Any

from prosregnet.errors import InputError
from prosregnet.worker.messages import cancel_file, decode, encode


class Cancelled(BaseException):
    """Not an `Exception`, so that a job's own error handling cannot swallow it."""


def serve(exchange: Path) -> None:
    # Slicer starts a launcher that passes no signals on, so it must learn the interpreter's own id.
    _send({"event": "ready", "pid": os.getpid()}, exchange)
    for line in sys.stdin.buffer:
        request = decode(line, exchange)
        try:
            _send({"event": "done", "value": _run(request, exchange)}, exchange)
        except Cancelled:
            _send({"event": "cancelled"}, exchange)
        except (InputError, OSError) as error:
            _send({"event": "failed", "message": str(error)}, exchange)
        except Exception as error:
            traceback.print_exc()
            message = f"Unexpected fault ({type(error).__name__}: {error}). Slicer's error log has the details."
            _send({"event": "failed", "message": message}, exchange)


def _run(request: dict[str, Any], exchange: Path) -> object:
    def progress(fraction: float, message: str) -> None:
        if cancel_file(exchange, request["id"]).exists():
            raise Cancelled
        _send({"event": "progress", "fraction": fraction, "message": message}, exchange)

    file, function = request["job"].split(".")
    job = getattr(import_module(f"prosregnet.worker.jobs.{file}"), function)
    reporting = {"progress": progress} if "progress" in inspect.signature(job).parameters else {}
    return job(**request["arguments"], **reporting)


def _send(message: dict[str, Any], exchange: Path) -> None:
    sys.stdout.buffer.write(encode(message, exchange))
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
