"""The process that runs jobs for Slicer, one at a time, until its input closes.

Run as `python -m prosregnet.worker.process EXCHANGE_FOLDER`.
"""

import os
import sys
import traceback
from pathlib import Path

from prosregnet.errors import InputError
from prosregnet.worker.jobs import perform
from prosregnet.worker.wire import Done, Failed, Message, Order, Progressed, Ready, cancel_file, decode, encode


class Cancelled(BaseException):
    """Not an `Exception`, so that a job's own error handling cannot swallow it."""


def serve(exchange: Path) -> None:
    _send(Ready(os.getpid()), exchange)
    for line in sys.stdin.buffer:
        try:
            order = decode(line, exchange)
            assert isinstance(order, Order)
            _send(Done(_run(order, exchange)), exchange)
        except Cancelled:
            _send(Failed("Cancelled."), exchange)
        except (InputError, OSError) as error:
            _send(Failed(str(error)), exchange)
        except Exception as error:
            traceback.print_exc()
            message = f"Unexpected fault ({type(error).__name__}: {error}). Slicer's error log has the details."
            _send(Failed(message), exchange)


def _run(order: Order, exchange: Path) -> object:
    def progress(fraction: float, message: str) -> None:
        if cancel_file(exchange, order.id).exists():
            raise Cancelled
        _send(Progressed(fraction, message), exchange)

    return perform(order.job, progress)


def _send(message: Message, exchange: Path) -> None:
    sys.stdout.buffer.write(encode(message, exchange))
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
