"""Reading the original slide once the views zoom in past the result's own picture."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from prosregnet.findings.cuts import Cut
from prosregnet.geometry.affine import Array
from prosregnet.results.histology import SectionResult
from prosregnet.scene.jobs import Jobs
from prosregnet.scene.review.images import Images, Window
from prosregnet.scene.review.patient import Patient
from prosregnet.worker.messages.review import ReadDetail

_WORTH_READING = 1.3
"""How many times sharper a new read must be than what is on screen."""
_SPARE = 1.5
"""A read is this much wider than the view, so that a small pan needs no other."""


class DeepZoom:
    def __init__(self, jobs: Jobs, images: Images, on_problem: Callable[[], None]) -> None:
        self._jobs, self._images, self._on_problem = jobs, images, on_problem
        self.slide_folders: list[Path] = []
        """Where to look for slides that have moved since their registration."""
        self.problem = ""
        self._subject: tuple[Patient, Cut] | None = None
        self._held: Window | None = None
        self._asked: Window | None = None

    def turn_to(self, subject: tuple[Patient, Cut] | None) -> None:
        self._subject = subject if subject and _with_slides(subject[1]) else None
        self._held, self._asked, self.problem = None, None, ""

    def follow_view(self) -> None:
        if self._subject is None:
            return
        patient, cut = self._subject
        view = self._images.visible_window(cut.plane)
        wanted_mm = max(view.pixel_mm, min(each.transform.section_pixel_mm for each in _with_slides(cut)))
        needed = wanted_mm * _WORTH_READING < patient.result.histology.grid.spacing_mm.min()
        self._images.use_detail(needed and self._held is not None and self._held.covers(view))
        will_do = self._asked and self._asked.covers(view) and self._asked.pixel_mm < wanted_mm * _WORTH_READING
        if needed and not will_do and not self.problem:
            self._read(view, wanted_mm, self._subject)

    def _read(self, view: Window, pixel_mm: float, subject: tuple[Patient, Cut]) -> None:
        patient, cut = subject
        extent_mm = view.pixel_mm * np.array(view.size)
        width, height = (int(each) + 2 for each in _SPARE * extent_mm / pixel_mm)
        self._asked = window = Window(view.corner_mm - (_SPARE - 1) / 2 * extent_mm, pixel_mm, (width, height))

        def show(picture: Array) -> None:
            if self._subject is subject:
                self._images.fill_detail(picture, window, cut.level)
                self._held = window
                self.follow_view()

        def give_up(problem: str) -> None:
            if self._subject is subject:
                self.problem = problem
                self._on_problem()

        ids = tuple(each.id for each in _with_slides(cut))
        job = ReadDetail(patient.folder, patient.registered_at, ids, tuple(self.slide_folders), **vars(window))
        self._jobs.run_live(job, show, give_up)


def _with_slides(cut: Cut) -> list[SectionResult]:
    return [each for each in cut.sections if each.image_path]
