"""The Slicer module that aligns re-stained slides."""

import sys
from pathlib import Path

# Built, the core sits beside this file. In a checkout, Slicer knows only this folder.
_CHECKOUT = Path(__file__).resolve().parents[1] / "src"
if (_CHECKOUT / "prosregnet").is_dir() and str(_CHECKOUT) not in sys.path:
    sys.path.insert(0, str(_CHECKOUT))

from prosregnet.panels import module  # noqa: E402
from prosregnet.scene.restain import panes  # noqa: E402


class RestainRegistration(module.Module):
    title = "Restain Registration"
    layouts = panes.LAYOUTS
    help_text = (
        "Aligns re-stained slides, serial sections or multiplex images to a slide, and carries outlines between them. "
        "Choose two slides and press Align, or press Demo to try it on a generated pair."
    )


class RestainRegistrationWidget(module.ModuleWidget):
    panel_class = "prosregnet.panels.restain.panel:RestainPanel"


class RestainRegistrationTest(module.ModuleTest):
    def test_demo_aligns(self) -> None:
        panel = self.open_panel()
        for button in (panel.ui.demoButton, panel.ui.alignButton):
            button.click()
            self.wait_for(panel)
        alignment = panel.presenter.pairing.alignment
        self.assertEqual(alignment.review, [])
        self.assertTrue(alignment.transform.mirrored)
        self.assertAlmostEqual(alignment.transform.rotation_deg, 137, delta=0.1)
