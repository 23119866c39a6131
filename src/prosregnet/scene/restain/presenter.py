"""What the RestainRegistration panel's controls do."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from prosregnet.errors import InputError
from prosregnet.geometry.affine import screen_turn
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.io.file_names import unused_path
from prosregnet.results.restain import RestainResult, load_slide_results
from prosregnet.scene.jobs import Jobs
from prosregnet.scene.restain import orders
from prosregnet.scene.restain.display import Caption, SlideDisplay
from prosregnet.scene.restain.pairing import Alignment, SlideFile, SlidePairing, Stage
from prosregnet.scene.restain.panes import LAYOUTS
from prosregnet.scene.restain.point_pairs import PointPairs
from prosregnet.scene.state import SceneState
from prosregnet.scene.views.module_views import ModuleViews
from prosregnet.worker.messages.restain import DemoFiles, DescribeSlide, NameClasses, ShownSlides, SlideFacts, WriteDemo
from prosregnet.worker.wire import Job

_CAPTIONS = {Stage.UNALIGNED: "not aligned", Stage.CHECKED: "aligned", Stage.EDITED: "moved by hand"}


class RestainPresenter:
    def __init__(self, state: SceneState, views: ModuleViews, jobs: Jobs, on_changed: Callable[[], None]) -> None:
        self._state, self._jobs, self._on_changed = state, jobs, on_changed
        self.display, self.pairs = SlideDisplay(state, views, jobs), PointPairs(state)
        self.pairing = SlidePairing()
        self._earlier: list[dict[str, Alignment]] = []

    @property
    def has_slides(self) -> bool:
        return bool(self.pairing.alignments)

    @property
    def can_undo(self) -> bool:
        return bool(self._earlier)

    def restore(self) -> None:
        self.pairing = SlidePairing.load(self._state)
        self._show()

    def forget(self) -> None:
        self.display.forget()
        self.pairing, self._earlier = SlidePairing(), []

    def choose_slide(self, key: str, path: Path, then: Callable[[], None] = lambda: None) -> None:
        def take(facts: SlideFacts) -> None:
            earlier = self.pairing.slides.get(key)
            self.pairing.slides[key] = slide = SlideFile(str(path), facts.size, facts.pixel_size_um, facts.channels)
            if earlier is None or not slide.stands_for(earlier):
                self._start_afresh(key)
            self._changed()
            then()

        others = [self.pairing.slides[each].path for each in self.pairing.moving_keys if each != key]
        if key != "fixed" and str(path) in others:
            raise InputError(f"{path.name} is in the panel already.")
        self._jobs.run(DescribeSlide(str(path)), take, title="Opening the slide")

    def add_slides(self, paths: Sequence[Path]) -> None:
        """Those that are open already are passed over, so that a whole folder can be chosen."""
        taken = {Path(slide.path) for slide in self.pairing.slides.values()}
        if new := [path for path in paths if path not in taken]:
            self.choose_slide(self.pairing.unused_key(), new[0], lambda: self.add_slides(new[1:]))

    def remove_slide(self) -> None:
        key = self.pairing.selected
        del self.pairing.slides[key]
        self._start_afresh(key)
        self.select(self.pairing.moving_keys[0])

    def select(self, key: str) -> None:
        self.pairs.clear()
        self.pairing.selected = key
        self._changed()

    def choose_channel(self, name: str | None) -> None:
        self.pairing.channel = name
        self._changed()

    def choose_annotations(self, path: Path | None, drawn_on: str) -> None:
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

        self._reset(SlidePairing())
        self._changed()
        self._jobs.run(WriteDemo(self._jobs.demo_folder / "slides"), open_files, title="Drawing the slides")

    def open_result(self, folder: Path) -> None:
        """Of a pair or of a panel."""
        results, pairing, outlines = load_slide_results(folder), SlidePairing(), []
        for result in results:
            key, record = pairing.unused_key(), result.record
            for name, role, facts in (("fixed", "fixed", record.fixed), (key, "moving", record.moving)):
                path = record.inputs[role].path
                pairing.slides[name] = SlideFile(path, facts.size, facts.pixel_size_um, facts.channels)
            if record.outlines_on and (file := Path(record.inputs["annotations"].path)).exists():
                outlines.append((file, key if record.outlines_on == "fixed" else "fixed"))
        self._reset(pairing)
        self._take(dict(zip(pairing.moving_keys, results, strict=True)), None)
        if outlines:
            self.choose_annotations(*outlines[0])

    def align(self, matcher: str, *, deformable: bool, from_here: bool) -> None:
        """A search is for all slides. From here, only the selected one is refined."""
        options = {"matcher": matcher, "deformable": deformable, "channel": self.pairing.channel}
        keys, out = [self.pairing.selected] if from_here else self.pairing.moving_keys, self._jobs.new_folder()
        job = (
            orders.refining(self.pairing, out, options, self._jobs.new_folder())
            if from_here
            else orders.searching(self.pairing, out, options)
        )
        self._run(job, out, keys, lambda results: self._take(results, None if from_here else options))

    def export(self, parent: Path, *, merge: bool, **image_options: Any) -> None:
        """Write a result, as the command line does, into a new folder within `parent`."""
        out = unused_path(parent / "slide-alignment")

        def announce(results: dict[str, RestainResult]) -> None:
            self._place({key: _as_found(self.pairing.alignments[key], result) for key, result in results.items()})
            self._jobs.status.show_message(f"Exported to {out}.")

        job = orders.exporting(self.pairing, out, image_options, self._jobs.new_folder(), merge=merge)
        self._run(job, out, self.pairing.moving_keys, announce)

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
        self._earlier.append(dict(self.pairing.alignments))
        self._place({self.pairing.selected: Alignment(transform, Stage.EDITED, summary)})

    def _take(self, results: dict[str, RestainResult], search_options: dict[str, Any] | None) -> None:
        current, found = self.pairing.alignments, Alignment(stage=Stage.CHECKED, search_options=search_options)
        if any(result.record.aligned for result in results.values()):
            self._earlier.append(dict(current))
        # Where a search fails, whatever was done by hand stays.
        self._place(
            {key: _as_found(found if each.record.aligned else current[key], each) for key, each in results.items()}
        )

    def _place(self, alignments: dict[str, Alignment]) -> None:
        earlier = self.pairing.alignment.transform
        self.pairing.alignments |= alignments
        self.pairs.follow(earlier, self.pairing.alignment.transform)
        self._changed()

    def _reset(self, pairing: SlidePairing) -> None:
        self.pairing = pairing
        self._start_afresh("fixed")

    def _start_afresh(self, changed: str) -> None:
        """Forget what rested on the slide with that key."""
        self.pairs.clear()
        self._earlier = []
        pairing, slides = self.pairing, self.pairing.slides
        if changed == "fixed":
            self.display.clear()
        kept = {key: each for key, each in pairing.alignments.items() if changed not in (key, "fixed")}
        pairing.alignments = {
            key: kept.get(key) or Alignment.centred(slides["fixed"], slides[key])
            for key in pairing.moving_keys
            if "fixed" in slides
        }
        if changed == pairing.annotations_on:
            pairing.annotations, pairing.class_colours = None, {}
            if changed not in slides:
                pairing.annotations_on = pairing.moving_keys[0]
        if pairing.channel not in pairing.channels:
            pairing.channel = None

    def _run(
        self, job: Job[None], out: Path, keys: list[str], then: Callable[[dict[str, RestainResult]], None]
    ) -> None:
        self._jobs.run(job, lambda _: then(dict(zip(keys, load_slide_results(out), strict=True))), title="Aligning")

    def _changed(self) -> None:
        self.pairing.save(self._state)
        self._show()

    def _show(self) -> None:
        if self.has_slides:
            pairing, keys = self.pairing, self.pairing.moving_keys
            first = keys.index(pairing.selected) // len(LAYOUTS) * len(LAYOUTS)
            keys = keys[min(first, max(len(keys) - len(LAYOUTS), 0)) :][: len(LAYOUTS)]
            drawn_on = pairing.placed(pairing.annotations_on) if pairing.annotations else None
            slides = [pairing.placed(key) for key in ("fixed", *keys)]
            self.display.show(
                ShownSlides(slides, pairing.channel, pairing.annotations, drawn_on),
                [Caption("Fixed", points="fixed_points"), *map(self._caption, keys)],
                pairing.slides["fixed"].size,
                min(1 / slide.transform.scale for slide in slides),
            )
        else:
            self.display.attach()
        self._on_changed()

    def _caption(self, key: str) -> Caption:
        alignment, is_selected = self.pairing.alignments[key], key == self.pairing.selected
        text = f"{self.pairing.title_of(key)}: {_CAPTIONS[alignment.stage]}{', needs review' * bool(alignment.review)}"
        return Caption(
            f"> {text}" if is_selected and len(self.pairing.alignments) > 1 else text,
            warning=bool(alignment.review) or alignment.stage == Stage.UNALIGNED,
            points="moving_points" if is_selected else None,
        )


def _as_found(alignment: Alignment, result: RestainResult) -> Alignment:
    found = replace(alignment, summary=result.summary, review=result.record.review)
    if not result.record.aligned:
        return found
    stage = Stage.CHECKED if alignment.stage == Stage.UNALIGNED else alignment.stage
    return replace(found, transform=result.transform, stage=stage)
