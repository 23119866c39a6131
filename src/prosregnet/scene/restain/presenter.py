"""What the RestainRegistration panel's controls do."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from prosregnet.geometry.affine import screen_turn
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.io.file_names import unused_path
from prosregnet.results.restain import RestainResult, write_slide_transform
from prosregnet.scene.jobs import Jobs
from prosregnet.scene.restain.display import SlideDisplay
from prosregnet.scene.restain.pairing import Alignment, SlideFile, SlidePairing, Stage
from prosregnet.scene.restain.point_pairs import PointPairs
from prosregnet.scene.state import SceneState
from prosregnet.scene.views.module_views import ModuleViews
from prosregnet.worker.messages.restain import (
    Align,
    DemoFiles,
    DescribeSlide,
    NameClasses,
    SlideFacts,
    SlidePair,
    SlideRole,
    WriteDemo,
)

_CAPTIONS = {Stage.UNALIGNED: "not aligned", Stage.CHECKED: "aligned", Stage.EDITED: "moved by hand"}


class RestainPresenter:
    def __init__(self, state: SceneState, views: ModuleViews, jobs: Jobs, on_changed: Callable[[], None]) -> None:
        self._state, self._jobs, self._on_changed = state, jobs, on_changed
        self.display, self.pairs = SlideDisplay(state, views, jobs), PointPairs(state)
        self.pairing = SlidePairing()
        self._earlier: list[Alignment] = []

    @property
    def has_slides(self) -> bool:
        return len(self.pairing.slides) == 2

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    def restore(self) -> None:
        self.pairing = SlidePairing.load(self._state)
        self._show()

    def forget(self) -> None:
        self.display.forget()
        self.pairing, self._earlier = SlidePairing(), []

    def choose_slide(self, role: str, path: Path, then: Callable[[], None] = lambda: None) -> None:
        def take(facts: SlideFacts) -> None:
            earlier = self.pairing.slides.get(role)
            self.pairing.slides[role] = slide = SlideFile(str(path), facts.size, facts.pixel_size_um)
            if earlier is None or not slide.stands_for(earlier):
                self._start_afresh(drop_outlines=role == self.pairing.annotations_on)
            self._changed()
            then()

        self._jobs.run(DescribeSlide(str(path)), take, title="Opening the slide")

    def choose_annotations(self, path: Path | None, drawn_on: SlideRole) -> None:
        def take(class_colours: dict[str, str]) -> None:
            self.pairing.annotations, self.pairing.annotations_on = str(path) if path else None, drawn_on
            self.pairing.class_colours = class_colours
            self._changed()

        def refuse(problem: str) -> None:
            self._on_changed()
            self._jobs.status.show_error(problem)

        if path is None:
            take({})
        else:
            job = NameClasses(str(path), self.pairing.slides[drawn_on].path)
            self._jobs.run(job, take, refuse, title="Reading the outlines")

    def load_demo(self) -> None:
        def open_files(files: DemoFiles) -> None:
            def outline() -> None:
                self.choose_annotations(files.annotations, "moving")

            self.choose_slide("fixed", files.fixed, lambda: self.choose_slide("moving", files.moving, outline))

        self._jobs.run(WriteDemo(self._jobs.demo_folder / "slides"), open_files, title="Drawing the slides")

    def open_result(self, folder: Path) -> None:
        result = RestainResult.load(folder)
        record = result.record
        self.pairing.slides = {
            role: SlideFile(record.inputs[role].path, facts.size, facts.pixel_size_um)
            for role, facts in (("fixed", record.fixed), ("moving", record.moving))
        }
        self._start_afresh(drop_outlines=True)
        self._take(result, None)
        if record.outlines_on and Path(record.inputs["annotations"].path).exists():
            drawn_on: SlideRole = "moving" if record.outlines_on == "fixed" else "fixed"
            self.choose_annotations(Path(record.inputs["annotations"].path), drawn_on)

    def align(self, matcher: str, *, deformable: bool, from_here: bool) -> None:
        out, options = self._jobs.new_folder(), {"matcher": matcher, "deformable": deformable}
        start = {"initial": self._transform_file()} if from_here else {}
        self._run(out, options | start, lambda result: self._take(result, None if from_here else options))

    def export(self, parent: Path, *, write_image: bool) -> None:
        """Write a result, as the command line does, into a new folder within `parent`."""
        out, pairing = unused_path(parent / "slide-alignment"), self.pairing
        how = pairing.alignment.search_options or {"initial": self._transform_file(), "refine": False}
        extras = {
            "write_image": write_image,
            "annotations": pairing.annotations,
            "annotations_on": pairing.annotations_on,
        }

        def announce(result: RestainResult) -> None:
            pairing.alignment = replace(pairing.alignment, summary=result.summary, review=result.record.review)
            self._changed()
            self._jobs.status.show_message(f"Exported to {out}.")

        self._run(out, how | extras, announce)

    def shift(self, pixels_xy: ArrayLike) -> None:
        self._edit(self.pairing.alignment.transform.moved(pixels_xy))

    def turn(self, anticlockwise_deg: float) -> None:
        self._move_about_view(screen_turn(anticlockwise_deg)[:2, :2])

    def mirror(self) -> None:
        self._move_about_view(np.diag([-1.0, 1.0]))

    def place_point(self, role: str) -> None:
        self.pairs.place(role)
        self.display.attach()

    def fit_to_points(self) -> None:
        transform, misses = self.pairs.fitted(self.pairing.alignment.transform)
        self._edit(transform, f"Fitted to {len(misses)} point pairs, which stay up to {misses.max():.1f} px apart.")

    def undo(self) -> None:
        self._place(self._earlier.pop())

    def _move_about_view(self, linear: ArrayLike) -> None:
        self._edit(self.pairing.alignment.transform.moved(linear=linear, about=self.display.centre_xy))

    def _edit(self, transform: SlideTransform, summary: str = "Moved by hand, and not checked since.") -> None:
        self._earlier.append(self.pairing.alignment)
        self._place(Alignment(transform, Stage.EDITED, summary))

    def _take(self, result: RestainResult, search_options: dict[str, Any] | None) -> None:
        record, current = result.record, self.pairing.alignment
        if record.aligned:
            self._earlier.append(current)
            self._place(Alignment(result.transform, Stage.CHECKED, result.summary, record.review, search_options))
        else:  # Whatever was done by hand stays.
            self._place(replace(current, summary=result.summary, review=record.review))

    def _place(self, alignment: Alignment) -> None:
        self.pairs.follow(self.pairing.alignment.transform, alignment.transform)
        self.pairing.alignment = alignment
        self._changed()

    def _start_afresh(self, *, drop_outlines: bool) -> None:
        self.pairs.clear()
        self.display.clear()
        self._earlier = []
        slides = self.pairing.slides
        self.pairing.alignment = (
            Alignment.centred(slides["fixed"], slides["moving"]) if self.has_slides else Alignment()
        )
        if drop_outlines:
            self.pairing.annotations, self.pairing.class_colours = None, {}

    def _transform_file(self) -> Path:
        path = self._jobs.new_folder() / "transform.h5"
        write_slide_transform(self.pairing.alignment.transform, path)
        return path

    def _run(self, out: Path, options: dict[str, Any], on_done: Callable[[RestainResult], None]) -> None:
        job = Align(self.pairing.slides["fixed"].path, self.pairing.slides["moving"].path, out, **options)
        self._jobs.run(job, lambda _: on_done(RestainResult.load(out)), title="Aligning")

    def _changed(self) -> None:
        self.pairing.save(self._state)
        self._show()

    def _show(self) -> None:
        pairing, alignment = self.pairing, self.pairing.alignment
        caption = f"Moving: {_CAPTIONS[alignment.stage]}{', needs review' if alignment.review else ''}"
        self.display.mark(caption, warning=bool(alignment.review) or alignment.stage == Stage.UNALIGNED)
        if self.has_slides:
            fixed, moving = pairing.slides["fixed"], pairing.slides["moving"]
            pair = SlidePair(fixed.path, moving.path, alignment.transform, pairing.annotations, pairing.annotations_on)
            self.display.show(pair, fixed.size, min(1.0, 1 / alignment.transform.scale))
        self._on_changed()
