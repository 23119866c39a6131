"""The TumorBoardReview panel: forwards clicks and keys, and shows the presenter's state."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from prosregnet.findings.detection import OverlapRule, rule_in_words
from prosregnet.panels import dialogs
from prosregnet.panels.panel import Panel
from prosregnet.panels.review import tables
from prosregnet.panels.review.notes import NoteBox
from prosregnet.panels.status_bar import WARNING_STYLE
from prosregnet.panels.widgets import say
from prosregnet.results.badges import badge_of, figures_of
from prosregnet.results.measure_names import measures_line
from prosregnet.scene.review.presenter import ReviewPresenter


class ReviewPanel(Panel):
    preloads = ("prosregnet.worker.jobs.review",)

    def build(self) -> None:
        ui = self.ui
        self.presenter = presenter = ReviewPresenter(self, self.state, self.views, self.jobs)
        self._section_note = NoteBox(self, ui.sectionNote, presenter.save_note)
        self._case_note = NoteBox(self, ui.caseNote, presenter.save_note)
        self._layer_choices: dict[str, bool] = {}
        ui.warningLabel.styleSheet = ui.zoomLabel.styleSheet = WARNING_STYLE

        clicks: list[tuple[Any, Callable[[], object]]] = [
            (ui.addButton, self._add_results),
            (ui.removeButton, presenter.remove_patient),
            (ui.demoButton, presenter.add_demo),
            (ui.reportButton, self._open_report),
            (ui.previousPatientButton, partial(presenter.step_patient, -1)),
            (ui.nextPatientButton, partial(presenter.step_patient, 1)),
            (ui.previousSliceButton, partial(presenter.step_slice, -1)),
            (ui.nextSliceButton, partial(presenter.step_slice, 1)),
            (ui.acceptButton, partial(self._judge, ui.acceptButton, "accepted")),
            (ui.rejectButton, partial(self._judge, ui.rejectButton, "rejected")),
            (ui.fitButton, presenter.fit),
            (ui.findSlidesButton, self._find_slides),
        ]
        for button, action in clicks:
            self.on(button.clicked, action)
        for table, go_to in ((ui.worklistTable, presenter.choose), (ui.lesionTable, self._go_to_lesion)):
            # Arrow keys and drags move the highlight without a click.
            for signal in (table.cellClicked, table.itemSelectionChanged):
                self.on(signal, partial(_with_current_row, table, go_to))
        self.on(ui.opacitySlider.valueChanged, lambda: presenter.set_opacity(ui.opacitySlider.value / 100))
        self.on(ui.seriesCombo.currentTextChanged, lambda: presenter.choose_series(ui.seriesCombo.currentText))
        self.on(ui.outlinesBox.toggled, self._show_outlines)
        self.on(ui.legendList.itemChanged, self._choose_layers)
        for spin in (ui.overlapSpin, ui.sampledSpin):
            self.on(
                spin.valueChanged, lambda: presenter.set_rule(OverlapRule(ui.overlapSpin.value, ui.sampledSpin.value))
            )

        keys: dict[str, Callable[[], object]] = {
            "Left": ui.previousSliceButton.click,
            "Right": ui.nextSliceButton.click,
            "PgUp": ui.previousPatientButton.click,
            "PgDown": ui.nextPatientButton.click,
            "O": ui.outlinesBox.click,
            "0": ui.fitButton.click,
            "L": self._next_lesion,
        }
        for key, action in keys.items():
            self.on_key(key, action)
        self.show_patient()

    def restore_scene(self) -> None:
        self.presenter.restore()

    def forget_scene(self) -> None:
        self.save_notes()
        self.presenter.forget()

    def enter(self) -> None:
        self.presenter.enter()

    def exit(self) -> None:
        self.save_notes()

    def escape(self) -> None:
        super().escape()
        self.ui.lesionTable.setFocus()

    def busy_changed(self) -> None:
        self.ui.addButton.enabled = self.ui.demoButton.enabled = not self.jobs.busy

    def save_notes(self) -> None:
        self._section_note.save()
        self._case_note.save()

    def show_patient(self) -> None:
        ui, patient = self.ui, self.presenter.patient
        with self.showing():
            ui.patientFrame.visible = ui.nextSteps.visible = ui.reportButton.enabled = patient is not None
            ui.patientLabel.text = patient.result.record.id if patient else "No patient"
            ui.seriesCombo.clear()
            if patient:
                ui.seriesCombo.addItems(list(patient.result.record.mri_series))
                ui.seriesCombo.currentText = self.presenter.images.series_name
                tables.fill_legend(ui.legendList, patient.layers, self._layer_choices)
                self._show_outlines()
            ui.seriesCombo.visible = ui.seriesCombo.count > 1
        self._case_note.show((patient, None) if patient else None)
        self.show_findings()
        self.show_slice()

    def show_findings(self) -> None:
        ui, presenter, rule = self.ui, self.presenter, self.presenter.rule
        with self.showing():
            tables.fill_worklist(ui.worklistTable, presenter.worklist, presenter.row)
            ui.removeButton.enabled = presenter.row >= 0
            ui.previousPatientButton.enabled = presenter.row > 0
            ui.nextPatientButton.enabled = presenter.row < len(presenter.worklist) - 1
            tables.fill_lesions(ui.lesionTable, presenter.findings, rule)
            ui.overlapSpin.value, ui.sampledSpin.value = rule.least_overlap_percent, rule.least_sampled_percent
        say(
            ui.lesionLabel,
            "" if presenter.findings else "No lesion is outlined. That does not mean there is no cancer.",
        )
        ui.ruleBox.text = f"Overlap rule: detected from {rule.least_overlap_percent}% of the smaller lesion"
        if presenter.patient:
            wording = rule_in_words(rule)
            thickness_mm = presenter.patient.result.stack.thickness_mm
            ui.ruleLabel.text = f"{wording} Volumes take each outline to be {thickness_mm:.3g} mm thick."

    def show_slice(self) -> None:
        ui, patient, section = self.ui, self.presenter.patient, self.presenter.section
        self._section_note.show((patient, section.id) if patient and section else None)
        self.show_zoom_problem()
        if patient is None:
            return
        name = f"Section {section.id}" if section else "No section"
        ui.sliceLabel.text = f"{name}, MRI slice {self.presenter.mri_slice}"
        reasons = [*patient.result.record.case_review, *(each.text for each in (section.reasons if section else []))]
        if section and section.verdict.out_of_date:
            reasons.append(f"{badge_of(section).verdict}: that was before the latest registration. Judge it again.")
        say(ui.warningLabel, "\n".join(reasons))
        say(ui.measuresLabel, measures_line(figures_of(section)) if section else "")
        verdict = section.verdict.verdict if section and not section.verdict.out_of_date else None
        ui.acceptButton.checked, ui.rejectButton.checked = verdict == "accepted", verdict == "rejected"
        ui.acceptButton.enabled = ui.rejectButton.enabled = section is not None

    def show_zoom_problem(self) -> None:
        say(self.ui.zoomLabel, self.presenter.zoom.problem)
        self.ui.findSlidesButton.visible = bool(self.presenter.zoom.problem)

    def _add_results(self) -> None:
        if folder := dialogs.ask_folder("Choose a result folder, or a folder above several"):
            self.presenter.add_results(folder)

    def _find_slides(self) -> None:
        if folder := dialogs.ask_folder("Choose the folder that holds the slides"):
            self.presenter.look_for_slides_in(folder)

    def _open_report(self) -> None:
        if self.presenter.patient:
            self.save_notes()
            self.presenter.write_report(self.presenter.patient, dialogs.open_in_browser)

    def _judge(self, button: Any, verdict: Literal["accepted", "rejected"]) -> None:
        self.presenter.judge(verdict if button.checked else None)

    def _go_to_lesion(self, row: int) -> None:
        with self.showing():
            self.ui.lesionTable.setCurrentCell(row, 0)
        self.presenter.go_to_lesion(row)
        say(self.ui.lesionLabel, tables.describe_lesion(self.presenter.findings[row]))

    def _next_lesion(self) -> None:
        if self.presenter.findings:
            self._go_to_lesion((self.ui.lesionTable.currentRow() + 1) % len(self.presenter.findings))

    def _choose_layers(self) -> None:
        if self.presenter.patient:
            titles = [layer.title for layer in self.presenter.patient.layers]
            self._layer_choices |= zip(titles, tables.ticked(self.ui.legendList), strict=True)
            self._show_outlines()

    def _show_outlines(self) -> None:
        self.presenter.show_outlines(
            [self.ui.outlinesBox.checked and each for each in tables.ticked(self.ui.legendList)]
        )


def _with_current_row(table: Any, action: Callable[[int], None]) -> None:
    if table.currentRow() >= 0:
        action(table.currentRow())
