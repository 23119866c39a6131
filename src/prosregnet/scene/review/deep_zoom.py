"""Reading original slides: a further stain, and any slide once the views zoom in past the picture in hand."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from prosregnet.findings.cuts import Cut
from prosregnet.findings.review_views import stains_of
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
_STAIN_SIDE_PX = 900


@dataclass(frozen=True, eq=False)
class Subject:
    patient: Patient
    cut: Cut
    stain: str
    """Empty for the sections' own slides."""

    @property
    def sections(self) -> list[SectionResult]:
        """Those that have the slide."""
        return [
            each for each in self.cut.sections if (self.stain in stains_of(each) if self.stain else each.image_path)
        ]

    @property
    def picture_pixel_mm(self) -> float:
        """Of the picture of the whole level."""
        if self.stain:
            return self.patient.home_span_mm / _STAIN_SIDE_PX
        return float(self.patient.result.histology.grid.spacing_mm.min())

    @property
    def finest_mm(self) -> float:
        return min(
            each.transform.section_pixel_mm / (stains_of(each)[self.stain].transform.scale if self.stain else 1)
            for each in self.sections
        )


class DeepZoom:
    def __init__(self, jobs: Jobs, images: Images, on_problem: Callable[[], None]) -> None:
        self._jobs, self._images, self._on_problem = jobs, images, on_problem
        self.slide_folders: list[Path] = []
        """Where to look for slides that have moved since their registration."""
        self.problem = ""
        self._subject: Subject | None = None
        self._held: Window | None = None
        self._asked: Window | None = None

    def turn_to(self, subject: Subject | None) -> None:
        self._subject = subject if subject and subject.sections else None
        self._held, self._asked, self.problem = None, None, ""
        if subject and subject.stain:
            patient, pixel_mm = subject.patient, subject.picture_pixel_mm
            width, height = (int(each) + 1 for each in patient.home_size_mm / pixel_mm)
            window = Window(patient.home_mm - patient.home_size_mm / 2, pixel_mm, (width, height))
            self._read(
                subject, window, lambda picture: self._images.fill_stain(picture, window, subject.cut.level), "stain"
            )

    def follow_view(self) -> None:
        if (subject := self._subject) is None:
            return
        view = self._images.visible_window(subject.cut.plane)
        wanted_mm = max(view.pixel_mm, subject.finest_mm)
        needed = wanted_mm * _WORTH_READING < subject.picture_pixel_mm
        self._images.use_detail(needed and self._held is not None and self._held.covers(view))
        will_do = self._asked and self._asked.covers(view) and self._asked.pixel_mm < wanted_mm * _WORTH_READING
        if needed and not will_do and not self.problem:
            self._read_detail(subject, view, wanted_mm)

    def _read_detail(self, subject: Subject, view: Window, pixel_mm: float) -> None:
        extent_mm = view.pixel_mm * np.array(view.size)
        width, height = (int(each) + 2 for each in _SPARE * extent_mm / pixel_mm)
        self._asked = window = Window(view.corner_mm - (_SPARE - 1) / 2 * extent_mm, pixel_mm, (width, height))

        def show(picture: Array) -> None:
            self._images.fill_detail(picture, window, subject.cut.level)
            self._held = window
            self.follow_view()

        self._read(subject, window, show, "detail")

    def _read(self, subject: Subject, window: Window, on_read: Callable[[Array], None], key: str) -> None:
        def show(picture: Array) -> None:
            if self._subject is subject:
                on_read(picture)

        def give_up(problem: str) -> None:
            if self._subject is subject:
                self.problem = problem
                self._on_problem()

        patient, ids = subject.patient, tuple(each.id for each in subject.sections)
        job = ReadDetail(
            patient.folder, patient.registered_at, ids, subject.stain, tuple(self.slide_folders), **vars(window)
        )
        self._jobs.run_live(job, show, give_up, key)
