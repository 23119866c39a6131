"""The Slicer module that registers an MR to a 3D transrectal ultrasound."""

import sys
from pathlib import Path

# Built, the core sits beside this file. In a checkout, Slicer knows only this folder.
_CHECKOUT = Path(__file__).resolve().parents[1] / "src"
if (_CHECKOUT / "prosregnet").is_dir() and str(_CHECKOUT) not in sys.path:
    sys.path.insert(0, str(_CHECKOUT))

from prosregnet.panels import module  # noqa: E402
from prosregnet.scene.trus import panes  # noqa: E402


class MRTRUSRegistration(module.Module):
    title = "MR to Ultrasound Registration"
    layouts = panes.LAYOUTS
    help_text = (
        "Aligns a 3D transrectal ultrasound to the T2 MR for fusion biopsy, and estimates the error of any pose live. "
        "Choose the two scans and press Register, or press Demo to load a generated pair."
    )


class MRTRUSRegistrationWidget(module.ModuleWidget):
    panel_class = "prosregnet.panels.trus.panel:FusionPanel"


class MRTRUSRegistrationTest(module.ModuleTest):
    def test_demo_registers(self) -> None:
        panel = self.open_panel()
        panel.ui.demoButton.click()
        self.wait_for(panel)
        before_mm = panel.presenter.live.assessment.error_mm
        panel.ui.registerButton.click()
        self.wait_for(panel)
        self.assertLess(panel.presenter.live.assessment.error_mm, before_mm)
        self.assertEqual(panel.presenter.live.assessment.review, [])
