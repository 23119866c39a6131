"""The Slicer module that maps histology onto MRI."""

import sys
from pathlib import Path

# Built, the core sits beside this file. In a checkout, Slicer knows only this folder.
_CHECKOUT = Path(__file__).resolve().parents[1] / "src"
if (_CHECKOUT / "prosregnet").is_dir() and str(_CHECKOUT) not in sys.path:
    sys.path.insert(0, str(_CHECKOUT))

from prosregnet.panels import module  # noqa: E402
from prosregnet.scene.histology import panes  # noqa: E402


class ProsRegNet(module.Module):
    title = "ProsRegNet"
    layouts = panes.LAYOUTS
    help_text = (
        "Maps prostatectomy sections, with their cancer outlines, onto the T2 MRI. "
        "Work down the panel, or press Demo to try it on a generated case."
    )


class ProsRegNetWidget(module.ModuleWidget):
    panel_class = "prosregnet.panels.histology.panel:HistologyPanel"


class ProsRegNetTest(module.ModuleTest):
    def test_the_demos_cancer_lands_on_the_patients_left(self) -> None:
        panel = self.open_panel()
        self.delayDisplay("Loading the demo")
        panel.ui.demoButton.click()
        self.wait_for(panel)
        self.delayDisplay("Registering")
        panel.ui.registerButton.click()
        self.wait_for(panel)

        self.assertGreater(panel.session.result.record.measures["dice"], 0.95)
        labels = panel.state.node("labels")
        cancer = labels.GetSegmentation().GetSegmentIdBySegmentName("cancer")
        right_mm = labels.GetSegmentCenterRAS(cancer)[0]
        self.assertLess(right_mm, -5)
        self.delayDisplay("The test passed")
