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
from prosregnet.io.transforms.itk import write_transform
from prosregnet.results.restain import RestainResult
from prosregnet.scene.jobs import Jobs
from prosregnet.scene.restain.display import SlideDisplay
from prosregnet.scene.restain.point_pairs import PointPairs
from prosregnet.scene.restain.work import Placement, SlideFile, Stage, Work
from prosregnet.scene.state import SceneState

_CAPTIONS = {Stage.UNALIGNED: "not aligned", Stage.CHECKED: "aligned", Stage.EDITED: "moved by hand"}


class RestainPresenter:
    def __init__(self, state: SceneState, jobs: Jobs, on_changed: Callable[[], None]) -> None:
        self._state, self._jobs, self._on_changed = state, jobs, on_changed
        self.display, self.pairs = SlideDisplay(state, jobs), PointPairs(state)
        self.work = Work()
        self._earlier: list[Placement] = []

    @property
    def has_slides(self) -> bool:
        return len(self.work.slides) == 2

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    def restore(self) -> None:
        self.work = Work.load(self._state)
        self._show()

    def forget(self) -> None:
        self.display.forget()
        self.work, self._earlier = Work(), []

    def choose_slide(self, role: str, path: Path, then: Callable[[], None] = lambda: None) -> None:
        def take(facts: dict[str, Any]) -> None:
            earlier = self.work.slides.get(role)
            self.work.slides[role] = slide = SlideFile(str(path), tuple(facts["size"]), facts["pixel_size_um"])
            if earlier is None or not slide.stands_for(earlier):
                self._start_afresh(drop_outlines=role == self.work.annotations_on)
            self._changed()
            then()

        self._jobs.run("restain.describe", {"path": path}, take, title="Opening the slide")

    def choose_annotations(self, path: Path | None, drawn_on: str) -> None:
        def take(class_colours: dict[str, str]) -> None:
            self.work.annotations, self.work.annotations_on = str(path) if path else None, drawn_on
            self.work.class_colours = class_colours
            self._changed()

        def refuse(problem: str) -> None:
            self._on_changed()
            self._jobs.status.show_error(problem)

        if path is None:
            take({})
        else:
            request = {"annotations": path, "slide": self.work.slides[drawn_on].path}
            self._jobs.run("restain.name_classes", request, take, refuse, title="Reading the outlines")

    def load_demo(self) -> None:
        def open_files(paths: dict[str, str]) -> None:
            def outline() -> None:
                self.choose_annotations(Path(paths["annotations"]), "moving")

            moving = Path(paths["moving"])
            self.choose_slide("fixed", Path(paths["fixed"]), lambda: self.choose_slide("moving", moving, outline))

        self._jobs.run("restain.demo", {"folder": self._jobs.new_folder()}, open_files, title="Drawing the slides")

    def open_result(self, folder: Path) -> None:
        result = RestainResult.load(folder)
        record = result.record
        self.work.slides = {
            role: SlideFile(record.inputs[role].path, facts.size, facts.pixel_size_um)
            for role, facts in (("fixed", record.fixed), ("moving", record.moving))
        }
        self._start_afresh(drop_outlines=True)
        self._take(result, None)
        if record.outlines_on and Path(record.inputs["annotations"].path).exists():
            drawn_on = "moving" if record.outlines_on == "fixed" else "fixed"
            self.choose_annotations(Path(record.inputs["annotations"].path), drawn_on)

    def align(self, matcher: str, *, deformable: bool, from_here: bool) -> None:
        out, options = self._jobs.new_folder(), {"matcher": matcher, "deformable": deformable}
        start = {"initial": self._transform_file()} if from_here else {}
        self._run(out, options | start, lambda result: self._take(result, None if from_here else options))

    def export(self, parent: Path, *, write_image: bool) -> None:
        """Write a result, as the command line does, into a new folder within `parent`."""
        out, work = unused_path(parent / "slide-alignment"), self.work
        how = work.placement.search_options or {"initial": self._transform_file(), "refine": False}
        extras = {"write_image": write_image, "annotations": work.annotations, "annotations_on": work.annotations_on}

        def announce(result: RestainResult) -> None:
            work.placement = replace(work.placement, summary=result.summary, review=result.record.review)
            self._changed()
            self._jobs.status.show_message(f"Exported to {out}.")

        self._run(out, how | extras, announce)

    def shift(self, pixels_xy: ArrayLike) -> None:
        self._edit(self.work.placement.transform.moved(pixels_xy))

    def turn(self, anticlockwise_deg: float) -> None:
        self._move_about_view(screen_turn(anticlockwise_deg)[:2, :2])

    def mirror(self) -> None:
        self._move_about_view(np.diag([-1.0, 1.0]))

    def fit_to_points(self) -> None:
        transform, misses = self.pairs.fitted(self.work.placement.transform)
        self._edit(transform, f"Fitted to {len(misses)} point pairs, which stay up to {misses.max():.1f} px apart.")

    def undo(self) -> None:
        self._place(self._earlier.pop())

    def _move_about_view(self, linear: ArrayLike) -> None:
        self._edit(self.work.placement.transform.moved(linear=linear, about=self.display.centre_xy))

    def _edit(self, transform: SlideTransform, summary: str = "Moved by hand, and not checked since.") -> None:
        self._earlier.append(self.work.placement)
        self._place(Placement(transform, Stage.EDITED, summary))

    def _take(self, result: RestainResult, search_options: dict[str, Any] | None) -> None:
        record, current = result.record, self.work.placement
        if record.aligned:
            self._earlier.append(current)
            self._place(Placement(result.transform, Stage.CHECKED, result.summary, record.review, search_options))
        else:  # Whatever was done by hand stays.
            self._place(replace(current, summary=result.summary, review=record.review))

    def _place(self, placement: Placement) -> None:
        self.pairs.follow(self.work.placement.transform, placement.transform)
        self.work.placement = placement
        self._changed()

    def _start_afresh(self, *, drop_outlines: bool) -> None:
        self.pairs.clear()
        self.display.clear()
        self._earlier = []
        slides = self.work.slides
        self.work.placement = Placement.centred(slides["fixed"], slides["moving"]) if self.has_slides else Placement()
        if drop_outlines:
            self.work.annotations, self.work.class_colours = None, {}

    def _transform_file(self) -> Path:
        path = self._jobs.new_folder() / "transform.h5"
        write_transform(self.work.placement.transform, path)
        return path

    def _run(self, out: Path, options: dict[str, Any], on_done: Callable[[RestainResult], None]) -> None:
        request = {"options": self._slide_paths() | {"out": out} | options}
        self._jobs.run("restain.align", request, lambda _: on_done(RestainResult.load(out)), title="Aligning")

    def _slide_paths(self) -> dict[str, Any]:
        return {role: slide.path for role, slide in self.work.slides.items()}

    def _changed(self) -> None:
        self.work.save(self._state)
        self._show()

    def _show(self) -> None:
        work, placement = self.work, self.work.placement
        caption = f"Moving: {_CAPTIONS[placement.stage]}{', needs review' if placement.review else ''}"
        self.display.mark(caption, warning=bool(placement.review) or placement.stage == Stage.UNALIGNED)
        if self.has_slides:
            request = self._slide_paths() | {
                "transform": placement.transform.as_values(),
                "annotations": work.annotations,
                "annotations_on": work.annotations_on,
            }
            self.display.show(request, work.slides["fixed"].size, min(1.0, 1 / placement.transform.scale))
        self._on_changed()
