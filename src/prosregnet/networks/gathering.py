"""One batch from the requests of several threads, such as a cohort's cases on a GPU."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

Request = TypeVar("Request")


@dataclass(eq=False)
class _Waiting(Generic[Request]):
    request: Request
    rows: int
    answer: Any = None


class Gathering(Generic[Request]):
    """Requests that arrive while the device is busy go into its next batch together. None waits for company."""

    def __init__(self, work: Callable[[list[Request]], Any]) -> None:
        """`work` gives one answer with the rows of all the requests in order, which can be sliced."""
        self._work, self._turn = work, threading.Lock()
        self._queue: deque[_Waiting[Request]] = deque()

    def __call__(self, request: Request, rows: int) -> Any:
        own = _Waiting(request, rows)
        self._queue.append(own)
        with self._turn:
            if own in self._queue.copy():
                self._answer([self._queue.popleft() for _ in range(len(self._queue))])
            return self._work([request]) if own.answer is None else own.answer

    def _answer(self, together: list[_Waiting[Request]]) -> None:
        try:
            answers, start = self._work([each.request for each in together]), 0
        except Exception:  # Each then asks alone, so that one case's fault, or a full memory, stops no other.
            return
        for each in together:
            each.answer, start = answers[start : start + each.rows], start + each.rows
