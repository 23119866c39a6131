"""One batch from the requests of several threads, such as a cohort's cases on a GPU."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

Request = TypeVar("Request")


@dataclass(eq=False)
class _Waiting(Generic[Request]):
    request: Request
    rows: int
    answer: Future[Any] = field(default_factory=Future)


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
            if not own.answer.done():
                queued = [self._queue.popleft() for _ in range(len(self._queue))]
                self._answer(queued if own in queued else [*queued, own])  # Its batch's thread may have been cancelled.
        return own.answer.result()

    def _answer(self, together: list[_Waiting[Request]]) -> None:
        try:
            answers, start = self._work([each.request for each in together]), 0
        except Exception as error:
            if len(together) == 1:
                together[0].answer.set_exception(error)
            else:  # One case's fault, or a full memory, must stop no other.
                for each in together:
                    self._answer([each])
            return
        for each in together:
            each.answer.set_result(answers[start : start + each.rows])
            start += each.rows
