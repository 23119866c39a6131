"""The ProsRegNet module's panel: its parts, and the buttons that act on the whole case."""

import qt

from prosregnet.panels import dialogs
from prosregnet.panels.histology.mri_part import MriPart
from prosregnet.panels.histology.outlines_part import OutlinesPart
from prosregnet.panels.histology.result_part import ResultPart
from prosregnet.panels.histology.review_part import ReviewPart
from prosregnet.panels.histology.sections_part import SectionsPart
from prosregnet.panels.histology.specimen_part import SpecimenPart
from prosregnet.panels.panel import Panel
from prosregnet.panels.widgets import set_items
from prosregnet.scene.histology.display import Display
from prosregnet.scene.histology.presenters.case import CasePresenter
from prosregnet.scene.histology.presenters.corrections import CorrectionsPresenter
from prosregnet.scene.histology.presenters.mri import MriPresenter
from prosregnet.scene.histology.presenters.outlines import OutlinesPresenter
from prosregnet.scene.histology.presenters.sections import SectionsPresenter
from prosregnet.scene.histology.session import Question, Session

_JSON_FILES = "JSON files (*.json)"


class HistologyPanel(Panel):
    preloads = (
        "prosregnet.worker.jobs.histology_inputs",
        "prosregnet.io.volumes.nifti",
        "prosregnet.io.slides.picture",
        "prosregnet.io.slides.tiff",
        "prosregnet.worker.jobs.histology",
        "prosregnet.histology.methods.best",
        "prosregnet.histology.placement.placing",
        "prosregnet.worker.jobs.histology_redraw",
        "scipy.interpolate",
        "scipy.sparse.csgraph",
    )

    def build(self) -> None:
        ui, self.session = self.ui, Session(self.state, self.views, self.jobs)
        self.session.listeners.append(self._show)
        sections = SectionsPresenter(self.session)
        self._fragments = sections.fragments
        self.case, self._display = CasePresenter(self.session), Display(self.session, sections.planes, self._fragments)
        self._corrections = CorrectionsPresenter(self.session, lambda action: qt.QTimer.singleShot(0, action))
        self.session.drawing.on_redrawn = self._display.redrawn
        mri, self._outlines = MriPresenter(self.session, self._display), OutlinesPresenter(self.session, self._display)
        self._parts = (
            MriPart(self, self.session, mri),
            SectionsPart(self, self.session, sections),
            SpecimenPart(self, self.session, sections),
            OutlinesPart(self, self.session, self._outlines),
            ReviewPart(self, self.session, self._corrections),
            ResultPart(self, self.session, mri),
        )
        self._reached: object = None
        self.on(ui.steps.currentChanged, self._show)
        self.on(ui.openCaseButton.clicked, self._open_case)
        self.on(ui.openFolderButton.clicked, self._open_folder)
        self.on(ui.useChoiceButton.clicked, lambda: self.session.answer(self._question(), ui.choiceCombo.currentIndex))
        self.on(ui.openStudyButton.clicked, self._open_study)
        self.on(ui.demoButton.clicked, lambda: self.case.open_demo() if self._may_close() else None)
        self.on(ui.newCaseButton.clicked, lambda: self.case.close() if self._may_close() else None)
        self.on(ui.saveCaseButton.clicked, self._save_case)

    def restore_scene(self) -> None:
        self.session.restore()

    def forget_scene(self) -> None:
        self.exit()
        self.session.forget()

    def enter(self) -> None:
        self.session.survey_mri()
        self.session.changed()

    def exit(self) -> None:
        self._corrections.release()

    def busy_changed(self) -> None:
        self._show()

    def _show(self) -> None:
        if not self.entered or not self.has_scene:
            return
        session = self.session
        self._turn_to_next_step()
        self._fragments.update()
        with session.bases.held():
            self._corrections.show_points()
            self._display.update()
            session.reframe = False
            self._fill_form()

    def _fill_form(self) -> None:
        ui, session = self.ui, self.session
        with self.showing():
            for part in self._parts:
                part.show()
            question = self._question()
            ui.questionRow.visible = question is not None
            ui.questionLabel.text = question.prompt if question else ""
            set_items(ui.choiceCombo, question.options if question else [])
        # A job's answer is applied to the draft that it was asked about.
        for step in (ui.caseRow, ui.mriPage, ui.sectionsPage, ui.correctStep, ui.savePage, ui.nextSteps):
            step.enabled = not self.jobs.busy
        ui.saveCaseButton.enabled = session.current is not None
        ui.reviewPage.enabled = session.result is not None
        ui.specimenPage.enabled = not self.jobs.busy and bool(
            session.current and session.mri and session.mri.gland.any()
        )

    def _question(self) -> Question | None:
        return self.session.question or self._outlines.question_about_pen()

    def _turn_to_next_step(self) -> None:
        ui, session = self.ui, self.session
        reached = ui.reviewPage if session.result else ui.sectionsPage if session.current else ui.mriPage
        if reached != self._reached:
            self._reached = reached
            with self.showing():
                ui.steps.setCurrentWidget(reached)
        shows_specimen = ui.steps.currentWidget() == ui.specimenPage
        session.reframe |= shows_specimen != session.shows_specimen
        session.shows_specimen = shows_specimen

    def _may_close(self) -> bool:
        question = "Close the present case? Whatever you have not saved of it will be lost."
        return not (self.session.draft.sections or self.session.draft.mri) or dialogs.confirm(question)

    def _open_case(self) -> None:
        if self._may_close() and (path := dialogs.ask_file("Open a case file", _JSON_FILES)):
            self.case.open(path)

    def _open_folder(self) -> None:
        if self._may_close() and (folder := dialogs.ask_folder("Choose the folder with one patient's MRI and slides")):
            self.case.open_folder(folder)

    def _open_study(self) -> None:
        if self._may_close() and (path := dialogs.ask_file("Open a RadPathFusion study", _JSON_FILES)):
            self.case.open_study(path)

    def _save_case(self) -> None:
        if path := dialogs.ask_save_path("Save the case", _JSON_FILES, "case.json"):
            self.case.save(path)
