"""The TumorBoardReview panel: forwards clicks and keys, and shows the presenter's state."""

from collections.abc import Callable
from functools import partial
from typing import Any

from prosregnet.findings.review_views import title_of
from prosregnet.panels import dialogs
from prosregnet.panels.panel import Panel
from prosregnet.panels.review import tables
from prosregnet.panels.review.lesions_part import LesionsPart
from prosregnet.panels.review.notes import NoteBox
from prosregnet.panels.review.outputs_part import OutputsPart
from prosregnet.panels.status_bar import WARNING_STYLE
from prosregnet.panels.widgets import say, set_items
from prosregnet.results.reasons import State
from prosregnet.results.showing.badges import badge_of, figures_of
from prosregnet.results.showing.measure_names import measures_line
from prosregnet.results.verdict_file import as_on_page
from prosregnet.results.verdicts import Verdict
from prosregnet.scene.review.presenter import ReviewPresenter

_OWN_SLIDE = "The section's own slide"


class ReviewPanel(Panel):
    preloads = ("prosregnet.worker.jobs.review",)

    def build(self) -> None:
        ui = self.ui
        self.presenter = presenter = ReviewPresenter(self, self.state, self.views, self.jobs)
        self._section_note = NoteBox(self, ui.sectionNote, presenter.save_note)
        self._case_note = NoteBox(self, ui.caseNote, presenter.save_note)
        self._lesions, self._outputs = LesionsPart(self), OutputsPart(self)
        self._verdict_buttons = {
            ("verdict", "accepted"): ui.acceptButton,
            ("verdict", "rejected"): ui.rejectButton,
            ("side", "confirmed"): ui.rightSideButton,
            ("side", "wrong"): ui.wrongSideButton,
        }
        self._layer_choices: dict[str, bool] = {}
        ui.warningLabel.styleSheet = ui.zoomLabel.styleSheet = WARNING_STYLE

        clicks: list[tuple[Any, Callable[[], object]]] = [
            (ui.addButton, self._add_results),
            (ui.removeButton, presenter.remove_patient),
            (ui.demoButton, presenter.add_demo),
            (ui.reportButton, self._open_report),
            (ui.previousPatientButton, partial(presenter.step_patient, -1)),
            (ui.nextPatientButton, partial(presenter.step_patient, 1)),
            (ui.previousSliceButton, partial(presenter.place.step_slice, -1)),
            (ui.nextSliceButton, partial(presenter.place.step_slice, 1)),
            *((button, partial(self._judge, *choice)) for choice, button in self._verdict_buttons.items()),
            (ui.verdictsButton, self._take_verdicts),
            (ui.teachButton, lambda: presenter.teach(ui.teachButton.checked)),
            (ui.markButton, presenter.lesson.mark),
            (ui.unmarkButton, presenter.lesson.take_back),
            (ui.revealButton, presenter.reveal),
            (ui.againButton, partial(presenter.teach, True)),
            (ui.fitButton, presenter.place.fit),
            (ui.findSlidesButton, self._find_slides),
        ]
        for button, action in clicks:
            self.on(button.clicked, action)
        tables.on_row_chosen(self, ui.worklistTable, presenter.choose)
        self.on(
            ui.fragmentCombo.currentTextChanged, lambda: presenter.place.choose_section(ui.fragmentCombo.currentText)
        )
        self.on(ui.opacitySlider.valueChanged, lambda: presenter.set_opacity(ui.opacitySlider.value / 100))
        self.on(ui.seriesCombo.currentTextChanged, lambda: presenter.choose_series(ui.seriesCombo.currentText))
        self.on(ui.stainCombo.currentTextChanged, lambda: presenter.place.choose_stain(ui.stainCombo.currentText))
        self.on(ui.outlinesBox.toggled, self._show_outlines)
        self.on(ui.legendList.itemChanged, self._choose_layers)

        keys: dict[str, Callable[[], object]] = {
            "Left": ui.previousSliceButton.click,
            "Right": ui.nextSliceButton.click,
            "PgUp": ui.previousPatientButton.click,
            "PgDown": ui.nextPatientButton.click,
            "O": ui.outlinesBox.click,
            "0": ui.fitButton.click,
            "T": ui.teachButton.click,
            "M": presenter.lesson.mark,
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
        self.ui.nextSliceButton.setFocus()

    def busy_changed(self) -> None:
        self.ui.addButton.enabled = self.ui.demoButton.enabled = not self.jobs.busy
        self.ui.verdictsButton.enabled = bool(self.presenter.worklist) and not self.jobs.busy
        self._outputs.show()

    def save_notes(self) -> None:
        self._section_note.save()
        self._case_note.save()

    def show_patient(self) -> None:
        ui, patient = self.ui, self.presenter.patient
        with self.showing():
            lesson = self.presenter.lesson
            ui.patientFrame.visible = ui.nextSteps.visible = patient is not None
            for widget in (
                ui.findingsFrame,
                ui.answerControls,
                ui.legendList,
                ui.sectorBox,
                ui.ruleBox,
                ui.verdictFrame,
            ):
                widget.visible = not lesson.is_blind
            ui.reportButton.enabled = patient is not None and not lesson.is_blind
            ui.teachButton.checked, ui.questionFrame.visible = lesson.is_on, lesson.is_blind
            ui.againButton.visible = lesson.is_on and not lesson.is_blind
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
        ui, presenter = self.ui, self.presenter
        with self.showing():
            tables.fill_worklist(ui.worklistTable, presenter.worklist, presenter.row)
            ui.removeButton.enabled = presenter.row >= 0
            ui.previousPatientButton.enabled = presenter.row > 0
            ui.nextPatientButton.enabled = presenter.row < len(presenter.worklist) - 1
        self._lesions.show()
        self.busy_changed()

    def show_slice(self) -> None:
        ui, patient, cut, section = (
            self.ui,
            self.presenter.patient,
            self.presenter.place.cut,
            self.presenter.place.section,
        )
        self._section_note.show((patient, section.id) if patient and section else None)
        self.show_zoom_problem()
        if patient is None or cut is None:
            return
        name = f"Section {title_of(patient.result, cut)}" if section else "No section"
        index = cut.level.slice_in(patient.result.stack)
        ui.sliceLabel.text = f"{name}, " + ("MRI resampled" if index is None else f"MRI slice {index}")
        reasons = list(patient.result.record.case_review)
        if any(each.state == State.NOT_VERIFIED for each in cut.sections):
            reasons.append(f"Not verified. {patient.result.record.why_not_verified}")
        for each in cut.sections:
            own = [reason.text for reason in each.reasons]
            if each.verdict.out_of_date:
                own.append(f"{badge_of(each).verdict}: that was before the latest registration. Judge it again.")
            if not each.record.assessed:
                own.append("It was not assessed for cancer, so its tissue counts as unknown.")
            reasons += [f"{each.id}: {text}" if cut.sections[1:] else text for text in own]
        say(ui.warningLabel, "\n".join(reasons))
        say(ui.measuresLabel, measures_line(figures_of(section)) if section else "")
        with self.showing():
            set_items(ui.stainCombo, [_OWN_SLIDE, *self.presenter.place.stains])
            ui.stainCombo.currentText = self.presenter.place.stain or _OWN_SLIDE
            ui.stainCombo.visible = bool(self.presenter.place.stains)
            set_items(ui.fragmentCombo, [each.id for each in cut.sections])
            ui.fragmentCombo.currentText = section.id if section else ""
            ui.fragmentCombo.visible = len(cut.sections) > 1
        verdict = as_on_page(section.verdict) if section else Verdict()
        for (key, value), button in self._verdict_buttons.items():
            button.checked, button.enabled = getattr(verdict, key) == value, section is not None

    def show_zoom_problem(self) -> None:
        say(self.ui.zoomLabel, self.presenter.place.zoom.problem)
        self.ui.findSlidesButton.visible = bool(self.presenter.place.zoom.problem)

    def _add_results(self) -> None:
        if folder := dialogs.ask_folder("Choose a result folder, or a folder above several"):
            self.presenter.add_results(folder)

    def _find_slides(self) -> None:
        if folder := dialogs.ask_folder("Choose the folder that holds the slides"):
            self.presenter.place.look_for_slides_in(folder)

    def _open_report(self) -> None:
        if self.presenter.patient:
            self.save_notes()
            self.presenter.write_report(self.presenter.patient, dialogs.open_in_browser)

    def _take_verdicts(self) -> None:
        if files := dialogs.ask_files("Choose the files that reports saved", "Verdicts (*.json);;All files (*)"):
            self.presenter.take_verdicts(files)

    def _judge(self, key: str, value: str) -> None:
        chosen = value if self._verdict_buttons[key, value].checked else None
        self.presenter.judge(**{key: chosen}, reviewer=self.ui.reviewerEdit.text.strip())

    def _choose_layers(self) -> None:
        if self.presenter.patient:
            titles = [layer.title for layer in self.presenter.patient.layers]
            self._layer_choices |= zip(titles, tables.ticked(self.ui.legendList), strict=True)
            self._show_outlines()

    def _show_outlines(self) -> None:
        self.presenter.show_outlines(
            [self.ui.outlinesBox.checked and each for each in tables.ticked(self.ui.legendList)]
        )
