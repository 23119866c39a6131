"""Registering, and judging, saving and exporting."""

from pathlib import Path

from prosregnet.histology.methods.interface import METHODS
from prosregnet.panels import dialogs, dicom_database
from prosregnet.panels.panel import Panel
from prosregnet.panels.widgets import set_items
from prosregnet.report.page import REPORT_FILE
from prosregnet.scene.histology.mri_nodes import T2
from prosregnet.scene.histology.presenters.mri import MriPresenter
from prosregnet.scene.histology.presenters.result import ResultPresenter
from prosregnet.scene.histology.session import Session

_DEVICES = ("auto", "cpu", "cuda", "mps")
_EXPORTS = {
    "dicom-seg": "Labels as DICOM SEG",
    "foci": "Table of cancer foci (CSV)",
    "geojson": "MRI lesions on the slides (QuPath)",
    "ome-tiff": "Warped slides (OME-TIFF)",
}


class ResultPart:
    def __init__(self, panel: Panel, session: Session, mri: MriPresenter) -> None:
        ui = self._ui = panel.ui
        self._session, self._mri = session, mri
        presenter = self._presenter = ResultPresenter(session)
        set_items(ui.methodCombo, METHODS)
        set_items(ui.deviceCombo, _DEVICES)
        set_items(ui.exportCombo, list(_EXPORTS.values()))
        for signal, action in (
            (ui.methodCombo.currentIndexChanged, self._options_changed),
            (ui.deviceCombo.currentIndexChanged, self._options_changed),
            (ui.outputPixelSpin.valueChanged, self._options_changed),
            (ui.registerButton.clicked, presenter.register),
            (ui.acceptButton.clicked, lambda: presenter.toggle_verdict("accepted")),
            (ui.rejectButton.clicked, lambda: presenter.toggle_verdict("rejected")),
            (ui.noteEdit.textEdited, lambda: presenter.set_note(ui.noteEdit.text)),
            (ui.saveResultButton.clicked, self._save),
            (ui.reportButton.clicked, self._open_report),
            (ui.exportButton.clicked, self._export),
            (ui.cohortButton.clicked, self._register_cohort),
        ):
            panel.on(signal, action)

    def show(self) -> None:
        ui, session, section = self._ui, self._session, self._session.current
        draft = session.draft
        ui.methodCombo.currentIndex = METHODS.index(draft.method)
        ui.deviceCombo.currentIndex = _DEVICES.index(draft.device)
        ui.outputPixelSpin.value = draft.output_pixel_um or 0.0
        ui.registerButton.enabled = section is not None
        verdict = session.verdict_of(section) if section else None
        standing = verdict.verdict if verdict and not verdict.out_of_date else None
        ui.acceptButton.checked, ui.rejectButton.checked = standing == "accepted", standing == "rejected"
        ui.acceptButton.enabled = ui.rejectButton.enabled = section is not None and session.is_registered(section)
        if ui.noteEdit.text != (note := section.note if section else ""):  # Writing it would move the cursor.
            ui.noteEdit.text = note
        ui.noteEdit.enabled = ui.saveResultButton.enabled = ui.exportButton.enabled = session.result is not None
        ui.verdictRow.visible = ui.saveResultButton.visible = session.result is not None
        ui.reportButton.enabled = draft.saved_to is not None

    def _options_changed(self) -> None:
        ui, draft = self._ui, self._session.draft
        draft.method, draft.device = ui.methodCombo.currentText, ui.deviceCombo.currentText
        draft.output_pixel_um = ui.outputPixelSpin.value or None
        self._session.changed()

    def _save(self) -> None:
        if out := dialogs.ask_folder("Choose an empty folder, or this case's earlier result"):
            self._presenter.save(out)

    def _open_report(self) -> None:
        dialogs.open_in_browser(Path(self._session.draft.saved_to or "") / REPORT_FILE)

    def _export(self) -> None:
        format = list(_EXPORTS)[self._ui.exportCombo.currentIndex]
        if format == "dicom-seg":
            self._export_dicom_seg()
        elif format == "foci":
            if out := dialogs.ask_save_path("Save the table", "Tables (*.csv)", "foci.csv"):
                self._presenter.export(format, out)
        elif out := dialogs.ask_folder("Choose a folder for one file a section"):
            self._presenter.export(format, out)

    def _export_dicom_seg(self) -> None:
        out = dialogs.ask_save_path("Save the segmentation", "DICOM (*.dcm)", "labels.dcm")
        if out and self._presenter.knows_dicom_series:
            self._presenter.export("dicom-seg", out)
        elif out and (series := dicom_database.series_of(self._session.state.node(T2))):
            self._presenter.export("dicom-seg", out, series)
        elif out and (
            folder := dialogs.ask_folder("Choose the DICOM folder of the T2, which the segmentation refers to")
        ):
            self._mri.look_into(folder, False, lambda source: self._presenter.export("dicom-seg", out, source))

    def _register_cohort(self) -> None:
        folder = dialogs.ask_folder("Choose the folder with the cases")
        if folder and (out := dialogs.ask_folder("Choose an empty folder for the results, or an earlier run's")):
            self._presenter.register_cohort(folder, out, dialogs.open_in_browser)
