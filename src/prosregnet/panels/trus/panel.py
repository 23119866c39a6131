"""The MRTRUSRegistration panel."""

from collections.abc import Callable
from functools import partial

import qt

from prosregnet.panels import dialogs
from prosregnet.panels.panel import Panel
from prosregnet.panels.status_bar import WARNING_STYLE
from prosregnet.panels.trus.trace import draw_trace
from prosregnet.panels.widgets import fill_table, fit_height, legend_html, say
from prosregnet.results.trus import Verification
from prosregnet.scene.trus import readout
from prosregnet.scene.trus.actions import aligning, biopsy, keeping, marking
from prosregnet.scene.trus.display import COLOURS, Fusion
from prosregnet.scene.trus.presenter import FusionPresenter
from prosregnet.trus.choices import MetricName, OptimizerName

_METRICS = {
    MetricName.LEARNED: "Learned",
    MetricName.CNN: "Two-channel network (slower)",
    MetricName.MI: "Mutual information",
    MetricName.MIND: "MIND",
}
_OPTIMIZERS = {OptimizerName.DINO: "DINO", OptimizerName.BFGS: "BFGS", OptimizerName.POWELL: "Powell"}
_COLOURS = {
    Verification.NOT_VERIFIED: "#5b6470",
    Verification.GOOD: "#1b7340",
    Verification.FAIR: "#946200",
    Verification.POOR: "#b3261e",
}
_LEGEND = {
    "mr_gland": "MR gland",
    "lesions": "lesions",
    "trus_gland": "ultrasound gland",
    "mr_guide": "guides",
    "targets": "targets",
    "cores": "cores",
}
_KEPT_COLUMNS = ["Pose", "Estimate", "Measured", "From current"]


class FusionPanel(Panel):
    preloads = ("prosregnet.worker.jobs.trus",)

    def build(self) -> None:
        ui = self.ui
        self.presenter = presenter = FusionPresenter(self.state, self.views, self.jobs, self._show)
        self._node_selectors = {
            "mr": ui.mrSelector,
            "trus": ui.trusSelector,
            "targets": ui.targetsSelector,
            "mr_landmarks": ui.mrLandmarksSelector,
            "trus_landmarks": ui.trusLandmarksSelector,
            "mr_guide": ui.mrGuideSelector,
            "trus_guide": ui.trusGuideSelector,
            "cores": ui.coresSelector,
        }
        self._gland_selectors = {"mr_gland": ui.mrGlandSelector, "trus_gland": ui.trusGlandSelector}
        self._sliders = [getattr(ui, f"{kind}{axis}Slider") for kind in ("shift", "turn") for axis in "LPS"]
        with self.showing():
            ui.metricCombo.addItems(list(_METRICS.values()))
            ui.optimizerCombo.addItems(list(_OPTIMIZERS.values()))
            ui.doubtsLabel.styleSheet = WARNING_STYLE
            ui.legendLabel.text = legend_html({title: COLOURS[role] for role, title in _LEGEND.items()})
            ui.posesTable.columnCount = len(_KEPT_COLUMNS)
            ui.posesTable.setHorizontalHeaderLabels(_KEPT_COLUMNS)
            ui.posesTable.horizontalHeader().setSectionResizeMode(qt.QHeaderView.Stretch)
            ui.posesTable.verticalHeader().visible = False

        for role, selector in self._node_selectors.items():
            self.on(selector.currentNodeChanged, partial(self._choose, role))
        for role, selector in self._gland_selectors.items():
            self.on(selector.currentNodeChanged, partial(self._choose_gland, role))
            self.on(selector.currentSegmentChanged, partial(self._choose_gland, role))
        for slider in self._sliders:
            self.on(slider.valueChanged, lambda: aligning.slide(presenter, [each.value for each in self._sliders]))
        for axis, name in enumerate("LPS"):
            self.on(getattr(ui, f"quarter{name}Button").clicked, partial(aligning.turn, presenter, axis))
        actions: dict[str, Callable[[], object]] = {
            "demo": partial(marking.load_demo, presenter),
            "register": self._register,
            "refine": partial(aligning.refine, presenter),
            "findGland": partial(marking.find_mr_gland, presenter),
            "nudge": partial(marking.place, presenter, "capsule", "Capsule"),
            "editGland": partial(marking.edit_trus_gland, presenter),
            "placeMrGuide": partial(marking.place, presenter, "mr_guide", "MR guide"),
            "placeTrusGuide": partial(marking.place, presenter, "trus_guide", "Ultrasound guide"),
            "undo": partial(aligning.undo, presenter),
            "redo": partial(aligning.redo, presenter),
            "keep": lambda: keeping.keep(presenter, self._take_name()),
            "rename": lambda: keeping.rename(presenter, self._selected_pose(), self._take_name()),
            "restore": lambda: keeping.go_back_to(presenter, self._selected_pose()),
            "delete": self._delete,
            "compare": self._compare,
            "nextTarget": partial(biopsy.show_next_target, presenter),
            "placeTarget": partial(marking.place, presenter, "targets", "Targets"),
            "placeMrLandmark": partial(marking.place, presenter, "mr_landmarks", "MR landmarks"),
            "placeTrusLandmark": partial(marking.place, presenter, "trus_landmarks", "Ultrasound landmarks"),
            "placeCore": partial(marking.place, presenter, "cores", "Cores"),
            "export": self._export,
            "mapCores": self._map_cores,
        }
        for name, action in actions.items():
            self.on(getattr(ui, f"{name}Button").clicked, action)
        self.on(ui.posesTable.itemSelectionChanged, self._compare)
        self.on(ui.handlesCheck.toggled, lambda: presenter.show_handles(ui.handlesCheck.checked))
        self.on(ui.elasticCheck.toggled, lambda: aligning.set_elastic(presenter, ui.elasticCheck.checked))
        self.on(ui.confirmCheck.toggled, lambda: biopsy.confirm_orientation(presenter, ui.confirmCheck.checked))
        self.on(ui.checkerboardCheck.toggled, self._set_fusion)
        self.on(ui.opacitySlider.valueChanged, self._set_fusion)

    def restore_scene(self) -> None:
        self.presenter.restore()

    def forget_scene(self) -> None:
        self.presenter.forget()

    def enter(self) -> None:
        self.presenter.enter()

    def exit(self) -> None:
        self.presenter.exit()

    def busy_changed(self) -> None:
        self._enable()

    def _choose(self, role: str) -> None:
        self.presenter.choose(role, self._node_selectors[role].currentNode())

    def _choose_gland(self, role: str) -> None:
        selector = self._gland_selectors[role]
        self.presenter.choose(role, selector.currentNode(), selector.currentSegmentID())

    def _register(self) -> None:
        metric = list(_METRICS)[self.ui.metricCombo.currentIndex]
        optimizer = list(_OPTIMIZERS)[self.ui.optimizerCombo.currentIndex]
        aligning.register(self.presenter, metric, optimizer)

    def _set_fusion(self) -> None:
        fusion = Fusion.CHECKERBOARD if self.ui.checkerboardCheck.checked else Fusion.BLEND
        self.presenter.set_fusion(fusion, self.ui.opacitySlider.value / 100)

    def _take_name(self) -> str:
        name, self.ui.poseNameEdit.text = self.ui.poseNameEdit.text, ""
        return str(name)

    def _selected_pose(self) -> str:
        return str(self.ui.posesTable.item(self.ui.posesTable.currentRow(), 0).text())

    def _delete(self) -> None:
        if dialogs.confirm(f"Delete the pose {self._selected_pose()}?"):
            keeping.delete(self.presenter, self._selected_pose())

    def _compare(self) -> None:
        wanted = self.ui.compareButton.checked and self.ui.posesTable.currentRow() >= 0
        self.presenter.compare(self._selected_pose() if wanted else None)

    def _export(self) -> None:
        if self._accepts_pose() and (folder := dialogs.ask_folder("Export into a new folder within")):
            biopsy.export(self.presenter, folder)

    def _map_cores(self) -> None:
        if self._accepts_pose():
            biopsy.map_cores(self.presenter)

    def _accepts_pose(self) -> bool:
        assessment = self.presenter.live.assessment
        reasons = assessment.review if assessment else ["There is no estimate for this pose."]
        return not reasons or dialogs.confirm("\n\n".join([*reasons, "Use this pose all the same?"]))

    def _show(self) -> None:
        ui, presenter = self.ui, self.presenter
        with self.showing():
            for role, selector in (self._node_selectors | self._gland_selectors).items():
                if selector.currentNode() is not presenter.inputs[role]:
                    selector.setCurrentNode(presenter.inputs[role])
            for role, selector in self._gland_selectors.items():
                if selector.currentSegmentID() != presenter.inputs.segment_ids[role]:
                    selector.setCurrentSegmentID(presenter.inputs.segment_ids[role])
            for slider, value in zip(self._sliders, presenter.slider_step.tolist(), strict=True):
                slider.value = value
            ui.handlesCheck.checked = presenter.handles
            ui.confirmCheck.checked = presenter.confirmed
            ui.compareButton.checked = presenter.compared is not None
            ui.checkerboardCheck.checked = presenter.display.fusion == Fusion.CHECKERBOARD
            ui.opacitySlider.value = 100 * presenter.display.mr_opacity
            ui.elasticCheck.checked = presenter.elastic
            say(ui.landmarksLabel, readout.read_pairs(presenter, "landmarks"))
            say(ui.guideLabel, readout.read_pairs(presenter, "guide"))
            say(ui.marginsLabel, readout.read_margins(presenter))
            say(ui.contourLabel, readout.read_trus_gland(presenter))
            self._show_estimate()
            self._show_kept()
        self._enable()

    def _show_estimate(self) -> None:
        ui, shown = self.ui, readout.read_assessment(self.presenter)
        colour = _COLOURS[shown.verification]
        style = f"background: {colour}; color: white; font-size: 12pt; font-weight: bold; padding: 4px"
        ui.estimateLabel.text = "\n".join(filter(None, [shown.headline, shown.estimate]))
        if ui.estimateLabel.styleSheet != style:
            ui.estimateLabel.styleSheet = style
        say(ui.doubtsLabel, shown.doubts)
        draw_trace(ui.traceLabel, self.presenter.live.trace_mm)

    def _show_kept(self) -> None:
        table, rows = self.ui.posesTable, readout.read_kept(self.presenter)
        added = len(rows) > table.rowCount
        fill_table(table, rows)
        fit_height(table, 5)
        if added:
            table.selectRow(len(rows) - 1)

    def _enable(self) -> None:
        ui, presenter, idle = self.ui, self.presenter, not self.jobs.busy
        book = presenter.book
        ui.scansSection.enabled = idle
        for widget in (
            ui.registerButton,
            ui.refineButton,
            ui.elasticCheck,
            ui.findGlandButton,
            ui.contourSection,
            ui.adjustSection,
            ui.posesSection,
            ui.biopsySection,
            ui.confirmCheck,
        ):
            widget.enabled = idle and book is not None
        ui.landmarksSection.enabled = ui.guideSection.enabled = book is not None
        ui.undoButton.enabled = bool(book and book.can_undo)
        ui.redoButton.enabled = bool(book and book.can_redo)
        for button in (ui.restoreButton, ui.compareButton, ui.renameButton, ui.deleteButton):
            button.enabled = ui.posesTable.currentRow() >= 0
        ui.opacitySlider.enabled = not ui.checkerboardCheck.checked
        ui.exportButton.enabled = ui.mapCoresButton.enabled = (
            idle and ui.confirmCheck.checked and presenter.live.settled
        )
