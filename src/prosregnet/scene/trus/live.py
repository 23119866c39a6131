"""The worker's copy of the scans, and what it says of the poses."""

import pickle
import shutil
from collections import deque
from collections.abc import Callable
from pathlib import Path

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.geometry.transform import Transform
from prosregnet.scene.jobs import Jobs
from prosregnet.scene.trus.inputs import Inputs
from prosregnet.trus.estimate import PoseAssessment
from prosregnet.trus.pose import check_guide
from prosregnet.worker.messages.trus import AssessPoses, FindSurface

TRACE_LENGTH = 120


class LiveAssessment:
    """`assessment` may lag behind a drag; `settled` says whether it belongs to the pose last asked about."""

    def __init__(self, inputs: Inputs, jobs: Jobs, changed: Callable[[], None]) -> None:
        self._inputs, self._jobs, self._changed = inputs, jobs, changed
        self._scans: Path | None = None
        self.surface_mr: Array | None = None
        self.assessment: PoseAssessment | None = None
        self.margins_mm: Array = np.empty(0)
        """Of the targets."""
        self.settled = False
        self.trace_mm: deque[float] = deque(maxlen=TRACE_LENGTH)
        self.kept: dict[str, PoseAssessment] = {}
        self._asked: AssessPoses | None = None

    @property
    def scans(self) -> Path:
        assert self._scans is not None
        return self._scans

    def clear(self) -> None:
        """Drop the scans, and with them every job that is still working on them."""
        if self._scans:
            self._jobs.cancel(live_too=True)
            shutil.rmtree(self._scans.parent, ignore_errors=True)
        self._scans = self.surface_mr = self.assessment = None
        self.settled, self.kept, self.margins_mm = False, {}, np.empty(0)
        self.trace_mm.clear()

    def take_scans(self, on_gland_found: Callable[[], None]) -> None:
        def found(surface_mr: Array) -> None:
            self.surface_mr = surface_mr
            on_gland_found()

        self.clear()
        self._scans = self._jobs.new_folder() / "scans.pickle"
        self._scans.write_bytes(pickle.dumps(self._inputs.scans()))
        self._jobs.run_live(FindSurface(self._scans), found, self._failed)

    def ask(self, shown: Transform) -> None:
        def answered(answers: list[tuple[PoseAssessment, Array]]) -> None:
            (self.assessment, self.margins_mm), self.settled = answers[0], job is self._asked
            self.trace_mm.append(self.assessment.error_mm)
            self._changed()

        self.settled = False
        job = self._asked = self._job([shown])
        self._jobs.run_live(job, answered, self._failed)

    def ask_kept(self, kept: dict[str, Transform]) -> None:
        def answered(answers: list[tuple[PoseAssessment, Array]]) -> None:
            self.kept = {name: assessment for name, (assessment, _) in zip(kept, answers, strict=True)}
            self._changed()

        if kept:
            self._jobs.run_live(self._job(list(kept.values())), answered, self._failed, key="kept")

    def _job(self, shown: list[Transform]) -> AssessPoses:
        inputs = self._inputs
        guide = check_guide(inputs.pairs("guide"))
        return AssessPoses(self.scans, shown, guide, inputs.pairs("landmarks"), inputs.points("targets"))

    def _failed(self, message: str) -> None:
        self.assessment = None
        self._jobs.status.show_error(message)
        self._changed()
