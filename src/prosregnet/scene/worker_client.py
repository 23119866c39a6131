"""Slicer's end of the worker: a queue of requests, with cancelling and recovery from a crash."""

import logging
import os
import signal
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, Protocol

from prosregnet.progress import Progress, silent
from prosregnet.worker.messages.preloading import Preload
from prosregnet.worker.wire import (
    MARK,
    Done,
    Failed,
    Job,
    Message,
    Order,
    Progressed,
    Ready,
    cancel_file,
    decode,
    encode,
)

CANCEL_GRACE_S = 2.0
CRASH_MESSAGE = (
    "The background process stopped unexpectedly, perhaps for lack of memory. Nothing in the scene has changed, "
    "and you can try again. Slicer's error log has its last output."
)

_log = logging.getLogger(__name__)


class Process(Protocol):
    """A child process, and a clock, on the application's event loop."""

    def start(self, arguments: list[str], on_output: Callable[[bytes], None], on_exit: Callable[[], None]) -> None: ...

    def write(self, line: bytes) -> None: ...

    def stop(self) -> None: ...

    def call_later(self, seconds: float, callback: Callable[[], None]) -> None: ...


@dataclass(eq=False)
class Request:
    job: Job[Any]
    on_done: Callable[[Any], None]
    on_error: Callable[[str], None]
    on_progress: Progress
    id: int = field(default_factory=count().__next__)
    cancelled: bool = False


class WorkerClient:
    """Starts the worker at the first request, and again after it has died."""

    def __init__(self, process: Process, exchange: Path) -> None:
        self._process, self._exchange = process, exchange
        self._waiting: deque[Request] = deque()
        self._preloads: deque[Request] = deque()
        self._running: Request | None = None
        self._started = self._was_ready = False
        self._unread = b""
        self.pid: int | None = None
        """The interpreter's process id, while it is ready for requests."""

    @property
    def idle(self) -> bool:
        return self._running is None and not self._waiting and not self._preloads

    def preload(self, modules: Iterable[str]) -> None:
        """Have these imported one by one, whenever no request is waiting."""
        self._preloads += [Request(Preload(name), lambda _: None, _log.warning, silent) for name in modules]
        self._advance()

    def submit(self, request: Request) -> None:
        self._waiting.append(request)
        self._advance()

    def is_waiting(self, request: Request) -> bool:
        return request in self._waiting

    def cancel(self, request: Request) -> None:
        """None of the request's callbacks is called after this. A job that does not stop in time is killed."""
        request.cancelled = True
        if request in self._waiting:
            self._waiting.remove(request)
        elif request is self._running:
            cancel_file(self._exchange, request.id).touch()
            self._process.call_later(CANCEL_GRACE_S, lambda: self._kill() if request is self._running else None)

    def close(self) -> None:
        self._waiting.clear()
        self._preloads.clear()
        self._running = None
        self._kill()
        self._process.stop()

    def _kill(self) -> None:
        if self.pid is not None:
            with suppress(OSError):  # It may have ended by itself just now.
                os.kill(self.pid, signal.SIGTERM)
            self.pid = None

    def _advance(self) -> None:
        if self._running or not (self._waiting or self._preloads):
            return
        if not self._started:
            self._started = True
            self._process.start(
                ["-u", "-m", "prosregnet.worker.process", str(self._exchange)], self._read, self._exited
            )
        elif self.pid is not None:
            request = (self._waiting or self._preloads).popleft()
            line = encode(Order(request.id, request.job), self._exchange)
            self._running = request
            self._process.write(line)

    def _read(self, output: bytes) -> None:
        *lines, self._unread = (self._unread + output).split(b"\n")
        for line in lines:
            if MARK in line:
                self._receive(decode(line, self._exchange))
            else:
                _log.info("ProsRegNet worker: %s", line.decode(errors="replace").rstrip())

    def _receive(self, message: Message) -> None:
        request = self._running
        if isinstance(message, Ready):
            self.pid, self._was_ready = message.pid, True
        elif not isinstance(message, Progressed):
            self._running = None
        try:
            if request is None or request.cancelled:
                return
            match message:
                case Progressed(fraction, text):
                    request.on_progress(fraction, text)
                case Done(answer):
                    request.on_done(answer)
                case Failed(text):
                    request.on_error(text)
        finally:
            self._advance()

    def _exited(self) -> None:
        lost = [self._running] if self._running else []
        self._preloads.clear()
        if not self._was_ready:  # Starting again would fail again.
            lost = list(self._waiting)
            self._waiting.clear()
        self._running, self.pid, self._started, self._was_ready, self._unread = None, None, False, False, b""
        for request in lost:
            if not request.cancelled:
                request.on_error(CRASH_MESSAGE)
        self._advance()
