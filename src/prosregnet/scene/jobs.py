"""One module's use of the shared worker, and what its user is told about it."""

from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from prosregnet.progress import silent
from prosregnet.scene.status import Status, errors_shown
from prosregnet.scene.worker_client import Request, WorkerClient
from prosregnet.worker.wire import Answer, Job

OnDone = Callable[[Any], object]
OnError = Callable[[str], None]


class Jobs:
    """Runs jobs of `worker/messages/`. An error goes to `on_error` if given, and otherwise to the status line."""

    def __init__(self, client: WorkerClient, status: Status, scratch: Path, cache: Path) -> None:
        self.status = status
        self.demo_folder = cache / "ProsRegNet-demo"
        """It outlasts the application, so that a saved demo scene still finds its files."""
        self.on_busy_changed: Callable[[], None] = lambda: None
        self._client, self._scratch = client, scratch
        self._long: list[Request] = []
        self._live: dict[Request, str] = {}

    @property
    def busy(self) -> bool:
        """Whether a job started by `run` is unfinished."""
        return bool(self._long)

    @property
    def idle(self) -> bool:
        return not self._long and not self._live

    def new_folder(self) -> Path:
        """An empty folder that lasts until Slicer quits."""
        return Path(mkdtemp(dir=self._scratch))

    def run(
        self, job: Job[Answer], on_done: Callable[[Answer], object], on_error: OnError | None = None, title: str = ""
    ) -> None:
        """Start a job that shows progress and can be cancelled."""
        request = self._request(job, on_done, on_error)
        request.on_progress = self.status.show_progress
        self._long.append(request)
        self.status.show_progress(0.0, title or "Starting")
        self.on_busy_changed()
        self._client.submit(request)

    def run_live(
        self, job: Job[Answer], on_done: Callable[[Answer], object], on_error: OnError | None = None, key: str = ""
    ) -> None:
        """Start a quiet job, dropping any with the same `key` (by default the job's class) that is still waiting.

        The one under way still answers, so the display keeps moving during a drag. The newest always answers last.
        """
        key = key or type(job).__name__
        for stale in [old for old, old_key in self._live.items() if old_key == key and self._client.is_waiting(old)]:
            self._client.cancel(stale)
            del self._live[stale]
        request = self._request(job, on_done, on_error)
        self._live[request] = key
        self._client.submit(request)

    def cancel(self, *, live_too: bool = False) -> None:
        """Stop this module's jobs; their callbacks are never called."""
        for request in [*self._long, *(self._live if live_too else ())]:
            self._client.cancel(request)
            self._retire(request)

    def _request(self, job: Job[Answer], on_done: Callable[[Answer], object], on_error: OnError | None) -> Request:
        def finishing_with(callback: OnDone) -> Callable[[Any], None]:
            def finish(answer: object) -> None:
                self._retire(request)
                with errors_shown(self.status):
                    callback(answer)

            return finish

        request = Request(job, finishing_with(on_done), finishing_with(on_error or self.status.show_error), silent)
        return request

    def _retire(self, request: Request) -> None:
        self._live.pop(request, None)
        if request in self._long:
            self._long.remove(request)
            if not self._long:
                self.status.show_idle()
            self.on_busy_changed()
