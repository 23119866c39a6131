"""The panel's way to a study and to the exports."""

from pathlib import Path
from typing import TYPE_CHECKING

from prosregnet.errors import InputError
from prosregnet.panels import dialogs
from prosregnet.worker.messages.review import Export, RunStudy

if TYPE_CHECKING:
    from prosregnet.panels.review.panel import ReviewPanel

_FORMATS = {
    "Table of foci (CSV)": "foci",
    "Labels as DICOM SEG": "dicom-seg",
    "MRI lesions for QuPath (GeoJSON)": "geojson",
    "Sections on the MRI (OME-TIFF)": "ome-tiff",
    "Training set for nnU-Net": "nnunet",
}
_SOURCES = {"dicom-seg": "the T2's DICOM series", "ome-tiff": "the slides"}
_ASK_COHORT = "Choose the cohort: a folder above its results"


class OutputsPart:
    def __init__(self, panel: "ReviewPanel") -> None:
        self._panel, self._ui = panel, panel.ui
        ui = panel.ui
        ui.formatCombo.addItems(list(_FORMATS))
        panel.on(ui.studyButton.clicked, self._study)
        panel.on(ui.exportCaseButton.clicked, self._export_case)
        panel.on(ui.exportCohortButton.clicked, lambda: self._export(dialogs.ask_folder(_ASK_COHORT)))
        panel.on(ui.formatCombo.currentTextChanged, self.show)
        self._tell([])

    def show(self) -> None:
        ui, is_free = self._ui, not self._panel.jobs.busy
        ui.studyButton.enabled = ui.exportCohortButton.enabled = is_free
        ui.exportCaseButton.enabled = is_free and self._panel.presenter.patient is not None
        ui.sourceBox.visible = self._format in _SOURCES
        ui.sourceBox.text = f"Ask me where to find {_SOURCES.get(self._format)}"

    @property
    def _format(self) -> str:
        return _FORMATS[self._ui.formatCombo.currentText]

    def _study(self) -> None:
        def show(answer: tuple[Path, str]) -> None:
            self._tell([f"{answer[1]} The study is in {answer[0].parent}."])
            dialogs.open_in_browser(answer[0])

        if (cohort := dialogs.ask_folder(_ASK_COHORT)) and (out := dialogs.ask_folder("Choose a folder for the study")):
            self._tell([])
            self._panel.save_notes()
            self._panel.jobs.run(RunStudy(cohort, out, self._ui.flaggedBox.checked), show, title="Pooling the cohort")

    def _export_case(self) -> None:
        if patient := self._panel.presenter.patient:
            self._export(patient.folder)

    def _export(self, folder: Path | None) -> None:
        def show(answer: tuple[list[str], list[str]]) -> None:
            notes, problems = answer
            self._tell([f"The export is in {out}.", *notes])
            if problems:
                raise InputError(*problems)

        source = None
        if folder and self._format in _SOURCES and self._ui.sourceBox.checked:
            source = dialogs.ask_folder(f"Choose the folder that holds {_SOURCES[self._format]}")
            folder = source and folder
        if folder and (out := dialogs.ask_folder("Choose a folder for the export")):
            self._tell([])
            job = Export(folder, out, self._format, source, self._ui.flaggedBox.checked)
            self._panel.jobs.run(job, show, title="Exporting")

    def _tell(self, lines: list[str]) -> None:
        self._ui.outputText.plainText, self._ui.outputText.visible = "\n".join(lines), bool(lines)
