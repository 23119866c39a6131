"""The worker's copy of the scans, and the estimates that come back from it."""

import shutil
from collections import deque
from collections.abc import Callable
from pathlib import Path

from prosregnet.geometry.affine import Array
from prosregnet.scene.jobs import Jobs
from prosregnet.trus.estimate import Estimate
from prosregnet.trus.scans import Scans
from prosregnet.worker.messages.trus import FindSurface, ScorePoses

TRACE_LENGTH = 120


class LiveEstimate:
    """`estimate` may lag behind a drag; `settled` says whether it belongs to the pose last asked about."""

    def __init__(self, jobs: Jobs, changed: Callable[[], None]) -> None:
        self._jobs, self._changed = jobs, changed
        self.scans_path: Path | None = None
        self.surface_mr: Array | None = None
        self.estimate: Estimate | None = None
        self.settled = False
        self.trace_mm: deque[float] = deque(maxlen=TRACE_LENGTH)
        self.kept_mm: dict[str, float] = {}
        self._asked: Array | None = None

    def clear(self) -> None:
        """Drop the scans, and with them every job that is still working on them."""
        if self.scans_path:
            self._jobs.cancel(live_too=True)
            shutil.rmtree(self.scans_path.parent, ignore_errors=True)
        self.scans_path = self.surface_mr = self.estimate = None
        self.settled, self.kept_mm = False, {}
        self.trace_mm.clear()

    def use(self, scans: Scans, on_gland_found: Callable[[], None]) -> None:
        def found(surface_mr: Array) -> None:
            self.surface_mr = surface_mr
            on_gland_found()

        self.clear()
        self.scans_path = self._jobs.new_folder() / "scans.npz"
        scans.save(self.scans_path)
        self._jobs.run_live(FindSurface(self.scans_path), found, self._failed)

    def ask(self, pose: Array) -> None:
        def answered(answers: list[Estimate]) -> None:
            self.estimate, self.settled = answers[0], pose is self._asked
            self.trace_mm.append(self.estimate.error_mm)
            self._changed()

        self._asked, self.settled = pose, False
        assert self.scans_path is not None
        self._jobs.run_live(ScorePoses(self.scans_path, [pose]), answered, self._failed)

    def ask_kept(self, kept: dict[str, Array]) -> None:
        names = list(kept)

        def answered(answers: list[Estimate]) -> None:
            self.kept_mm = {name: answer.error_mm for name, answer in zip(names, answers, strict=True)}
            self._changed()

        assert self.scans_path is not None
        self._jobs.run_live(ScorePoses(self.scans_path, list(kept.values())), answered, self._failed, key="kept")

    def _failed(self, message: str) -> None:
        self.estimate = None
        self._jobs.status.show_error(message)
        self._changed()
