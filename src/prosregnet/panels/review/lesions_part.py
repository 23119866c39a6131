"""The panel's findings: the lesion table, the sector diagram and the rule."""

from typing import TYPE_CHECKING

import qt

from prosregnet.findings import sector_diagram
from prosregnet.findings.detection import Finding, rule_in_words
from prosregnet.findings.review_views import small_findings
from prosregnet.panels.review import tables
from prosregnet.panels.widgets import say
from prosregnet.results.rule import OverlapRule
from prosregnet.scene.review.patient import Patient

if TYPE_CHECKING:
    from prosregnet.panels.review.panel import ReviewPanel

_DIAGRAM_WIDTH_PX = 390


class LesionsPart:
    def __init__(self, panel: "ReviewPanel") -> None:
        self._panel, self._presenter = panel, panel.presenter
        self._ui = ui = panel.ui
        self._rows: list[Finding] = []
        self._spins = {
            "least_overlap_percent": ui.overlapSpin,
            "least_sampled_percent": ui.sampledSpin,
            "tolerance_mm": ui.toleranceSpin,
            "least_volume_ml": ui.leastVolumeSpin,
        }
        tables.on_row_chosen(panel, ui.lesionTable, self._go_to)
        panel.on(ui.smallBox.toggled, self.show)
        panel.on_key("L", self._next)
        for spin in self._spins.values():
            panel.on(spin.valueChanged, self._set_rule)

    def show(self) -> None:
        ui, patient = self._ui, self._presenter.patient
        findings = patient.findings if patient and not self._presenter.lesson.is_blind else []
        self._rows = [each for each in findings if each.counted]
        small = len(findings) - len(self._rows)
        self._rows += small_findings(findings) if ui.smallBox.checked else []
        score = patient and self._presenter.lesson.score(patient)
        with self._panel.showing():
            tables.fill_lesions(ui.lesionTable, self._rows, score.found if score else None)
            ui.smallBox.visible = bool(small)
            say(ui.lesionLabel, "" if findings else "No lesion is outlined. That does not mean there is no cancer.")
            say(ui.scoreLabel, str(score or ""))
            if patient:
                rule = patient.result.record.rule
                ui.smallBox.text = f"Show lesions under {rule.least_volume_ml:g} mL: {small}, not counted"
                ui.ruleLabel.text = f"{rule_in_words(rule)} The rule is stored with this result."
                for key, spin in self._spins.items():
                    spin.value = getattr(rule, key)
                self._show_sectors(patient)

    def _show_sectors(self, patient: Patient) -> None:
        label = self._ui.sectorPicture
        ratio = label.devicePixelRatioF()
        width_px = round(_DIAGRAM_WIDTH_PX * ratio)
        size = f'<svg width="{width_px}" height="{width_px * sector_diagram.HEIGHT // sector_diagram.WIDTH}"'
        svg = sector_diagram.sector_diagram(patient.result, patient.rows).replace("<svg", size, 1)
        pixmap = qt.QPixmap()
        pixmap.loadFromData(qt.QByteArray(svg.encode()), "SVG")
        pixmap.setDevicePixelRatio(ratio)
        label.setPixmap(pixmap)
        self._ui.sectorLabel.text = sector_diagram.diagram_caption(patient.rows)

    def _set_rule(self) -> None:
        self._presenter.set_rule(OverlapRule(**{key: spin.value for key, spin in self._spins.items()}))

    def _go_to(self, row: int) -> None:
        with self._panel.showing():
            self._ui.lesionTable.setCurrentCell(row, 0)
        self._presenter.place.go_to_lesion(self._rows[row])
        say(self._ui.lesionLabel, tables.describe_lesion(self._rows[row]))

    def _next(self) -> None:
        if self._rows:
            self._go_to((self._ui.lesionTable.currentRow() + 1) % len(self._rows))
