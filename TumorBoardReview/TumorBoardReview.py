"""The Slicer module for reviewing registered cases at a tumour board."""

import sys
from pathlib import Path

# Built, the core sits beside this file. In a checkout, Slicer knows only this folder.
_CHECKOUT = Path(__file__).resolve().parents[1] / "src"
if (_CHECKOUT / "prosregnet").is_dir() and str(_CHECKOUT) not in sys.path:
    sys.path.insert(0, str(_CHECKOUT))

from prosregnet.panels import module  # noqa: E402
from prosregnet.scene.review import panes  # noqa: E402


class TumorBoardReview(module.Module):
    title = "Tumor Board Review"
    layouts = panes.LAYOUTS
    help_text = (
        "Shows registered cases side by side: T2, ADC, histology and their overlay, with each lesion's finding. "
        "Add result folders to the worklist, or press Demo to try it on a generated case."
    )


class TumorBoardReviewWidget(module.ModuleWidget):
    panel_class = "prosregnet.panels.review.panel:ReviewPanel"


class TumorBoardReviewTest(module.ModuleTest):
    def test_demo_is_reviewed(self) -> None:
        panel = self.open_panel()
        panel.ui.demoButton.click()
        self.wait_for(panel)
        finding = panel.presenter.patient.findings[0]
        self.assertEqual((finding.lesion.side, finding.status()), ("left", "Detected"))

        panel.ui.rejectButton.click()
        self.wait_for(panel)
        folder = panel.presenter.patient.folder
        self.assertIn("rejected", (folder / "verdicts.json").read_text(encoding="utf-8"))
        self.assertIn("✕ Rejected", (folder / "report.html").read_text(encoding="utf-8"))
        self.delayDisplay("The demo's tumour is on the patient's left, and a verdict reached its report.")
