"""The RestainRegistration panel."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from prosregnet.panels import dialogs
from prosregnet.panels.panel import Panel
from prosregnet.panels.status_bar import WARNING_STYLE
from prosregnet.panels.widgets import legend_html, say, set_items
from prosregnet.scene.restain.display import Fusion
from prosregnet.scene.restain.pairing import SlideFile, Stage
from prosregnet.scene.restain.presenter import RestainPresenter

_MATCHERS = {"fft": "FFT", "ecc": "ECC", "sift": "SIFT", "sift-enhanced": "SIFT with the slope filter"}
_COMPRESSIONS = {None: "JPEG for one colour slide, else lossless", "jpeg": "JPEG", "deflate": "Deflate", "lzw": "LZW"}
_DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}


class RestainPanel(Panel):
    preloads = ("prosregnet.worker.jobs.restain",)

    def build(self) -> None:
        ui = self.ui
        self.presenter = presenter = RestainPresenter(self.state, self.views, self.jobs, self._show)
        with self.showing():
            ui.matcherCombo.addItems(list(_MATCHERS.values()))
            ui.fusionCombo.addItems([fusion.value for fusion in Fusion])
            ui.compressionCombo.addItems(list(_COMPRESSIONS.values()))
            ui.doubtsLabel.styleSheet = WARNING_STYLE
        actions: dict[str, Callable[[], object]] = {
            "demo": self._load_demo,
            "fixed": lambda: self._choose_slide("fixed"),
            "moving": lambda: self._choose_slide(presenter.pairing.selected),
            "addSlides": lambda: presenter.add_slides(dialogs.ask_files("Further slides", dialogs.SLIDE_FILES)),
            "removeSlide": self._remove_slide,
            "openResult": self._open_result,
            "annotations": self._choose_annotations,
            "clearAnnotations": lambda: presenter.choose_annotations(None, self._drawn_on),
            "align": partial(self._align, from_here=False),
            "refine": partial(self._align, from_here=True),
            "fit": presenter.display.fit,
            "fullResolution": presenter.display.zoom_to_full_resolution,
            "anticlockwise": lambda: presenter.turn(ui.turnSpin.value),
            "clockwise": lambda: presenter.turn(-ui.turnSpin.value),
            "mirror": presenter.mirror,
            "undo": presenter.undo,
            "fitPoints": presenter.fit_to_points,
            "clearPoints": presenter.pairs.clear,
            "export": self._export,
        }
        for role in ("fixed", "moving"):
            actions[f"{role}Point"] = partial(presenter.place_point, role)
        for name, direction in _DIRECTIONS.items():
            actions[name] = partial(self._shift, *direction)
        for name, action in actions.items():
            self.on(getattr(ui, f"{name}Button").clicked, action)
        self.on(ui.fusionCombo.currentIndexChanged, self._fuse)
        self.on(ui.shareSlider.valueChanged, self._fuse)
        self.on(ui.drawnOnCombo.currentIndexChanged, self._reassign_annotations)
        self.on(ui.selectedCombo.currentIndexChanged, self._select)
        self.on(ui.channelCombo.currentIndexChanged, self._choose_channel)
        self.on(ui.compressionCombo.currentIndexChanged, self._enable)
        self._show()

    def restore_scene(self) -> None:
        self.presenter.restore()

    def forget_scene(self) -> None:
        self.presenter.forget()

    def enter(self) -> None:
        self.presenter.display.enter()

    def busy_changed(self) -> None:
        self._enable()

    @property
    def _outlined_keys(self) -> list[str]:
        return [*(self.presenter.pairing.moving_keys or ["moving"]), "fixed"]

    @property
    def _drawn_on(self) -> str:
        return self._outlined_keys[int(self.ui.drawnOnCombo.currentIndex)]

    @property
    def _compression(self) -> str | None:
        return list(_COMPRESSIONS)[int(self.ui.compressionCombo.currentIndex)]

    def _may_discard(self, changed: str = "fixed") -> bool:
        pairing = self.presenter.pairing
        stages = [each.stage for key, each in pairing.alignments.items() if changed in (key, "fixed")]
        is_at_stake = Stage.EDITED in stages and all(Path(slide.path).exists() for slide in pairing.slides.values())
        return not is_at_stake or dialogs.confirm("Discard the alignment that was made by hand?")

    def _load_demo(self) -> None:
        if self._may_discard():
            self.presenter.load_demo()

    def _choose_slide(self, key: str) -> None:
        title = "The fixed slide" if key == "fixed" else "The moving slide"
        if (path := dialogs.ask_file(title, dialogs.SLIDE_FILES)) and self._may_discard(key):
            self.presenter.choose_slide(key, path)

    def _remove_slide(self) -> None:
        if self._may_discard(self.presenter.pairing.selected):
            self.presenter.remove_slide()

    def _select(self) -> None:
        self.presenter.select(self.presenter.pairing.moving_keys[self.ui.selectedCombo.currentIndex])

    def _choose_channel(self) -> None:
        self.presenter.choose_channel([None, *self.presenter.pairing.channels][self.ui.channelCombo.currentIndex])

    def _open_result(self) -> None:
        if (folder := dialogs.ask_folder("A slide alignment's result folder")) and self._may_discard():
            self.presenter.open_result(folder)

    def _choose_annotations(self) -> None:
        if path := dialogs.ask_file("Outlines", dialogs.ANNOTATION_FILES):
            self.presenter.choose_annotations(path, self._drawn_on)

    def _reassign_annotations(self) -> None:
        path = self.presenter.pairing.annotations
        self.presenter.choose_annotations(Path(path) if path else None, self._drawn_on)

    def _align(self, *, from_here: bool) -> None:
        matcher = list(_MATCHERS)[self.ui.matcherCombo.currentIndex]
        self.presenter.align(matcher, deformable=self.ui.deformableCheck.checked, from_here=from_here)

    def _shift(self, x: int, y: int) -> None:
        self.presenter.shift((x * self.ui.stepSpin.value, y * self.ui.stepSpin.value))

    def _fuse(self) -> None:
        self.presenter.display.fuse(list(Fusion)[self.ui.fusionCombo.currentIndex], self.ui.shareSlider.value / 100)
        self._enable()

    def _export(self) -> None:
        ui, reasons = self.ui, self.presenter.pairing.review
        if reasons and not dialogs.confirm("\n\n".join([*reasons, "Export this alignment all the same?"])):
            return
        if folder := dialogs.ask_folder("Export into a new folder within"):
            self.presenter.export(
                folder,
                merge=ui.mergeCheck.checked,
                write_image=ui.writeImageCheck.checked,
                compression=self._compression,
                quality=ui.qualitySpin.value if self._compression == "jpeg" else None,
            )

    def _show(self) -> None:
        ui, pairing = self.ui, self.presenter.pairing
        with self.showing():
            ui.fixedLabel.text = _describe(pairing.slides.get("fixed"))
            ui.movingLabel.text = _describe(pairing.slides.get(pairing.selected))
            keys, is_panel = self._outlined_keys, len(pairing.moving_keys) > 1
            titles = [pairing.title_of(key) for key in keys]
            places = [f"on {each}" if each.startswith("Slide") else f"on the {each.lower()} slide" for each in titles]
            for combo, texts, index in (
                (ui.selectedCombo, titles[:-1], keys.index(pairing.selected)),
                (ui.drawnOnCombo, places, keys.index(pairing.annotations_on)),
                (
                    ui.channelCombo,
                    ["The nuclear one", *pairing.channels],
                    [None, *pairing.channels].index(pairing.channel),
                ),
            ):
                set_items(combo, texts)
                combo.currentIndex = index
            ui.selectedCombo.visible = ui.removeSlideButton.visible = is_panel
            ui.channelCombo.visible = ui.channelLabel.visible = bool(pairing.channels)
            say(ui.classesLabel, legend_html(pairing.class_colours))
            ui.summaryLabel.text = pairing.alignment.summary if self.presenter.has_slides else "Choose two slides."
            others = [
                pairing.title_of(key)
                for key, each in pairing.alignments.items()
                if each.review and key != pairing.selected
            ]
            say(
                ui.doubtsLabel,
                "\n".join(pairing.alignment.review + [f"To review: {', '.join(others)}."] * bool(others)),
            )
        self._enable()

    def _enable(self) -> None:
        ui, presenter, idle = self.ui, self.presenter, not self.jobs.busy
        ready = idle and presenter.has_slides
        ui.slidesSection.enabled = ui.selectedCombo.enabled = ui.channelCombo.enabled = idle
        ui.qualitySpin.enabled = self._compression == "jpeg"
        for widget in (ui.annotationsButton, ui.drawnOnCombo, ui.alignButton, ui.refineButton, ui.adjustSection):
            widget.enabled = ready
        ui.clearAnnotationsButton.enabled = presenter.pairing.annotations is not None
        ui.viewSection.enabled = presenter.has_slides
        ui.shareSlider.enabled = presenter.display.fusion == Fusion.BLEND
        ui.undoButton.enabled = presenter.can_undo
        ui.exportButton.enabled = ready and any(
            each.stage != Stage.UNALIGNED for each in presenter.pairing.alignments.values()
        )


def _describe(slide: SlideFile | None) -> str:
    if slide is None:
        return "None"
    pixel = f", {slide.pixel_size_um:.3g} µm" if slide.pixel_size_um else ""
    channels = f", {len(slide.channels)} channels" if slide.channels else ""
    return f"{Path(slide.path).name}\n{slide.size[0]:,} × {slide.size[1]:,} px{pixel}{channels}"
