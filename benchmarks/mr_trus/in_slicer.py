"""A drag and a registration in the desktop application, on a validation pair with another patient's in the scene.

scripts/test-in-slicer PATH/TO/Slicer benchmarks/mr_trus/in_slicer.py
"""

import qt
import slicer

from benchmarks.in_slicer import Stopwatch
from benchmarks.mr_trus.cases import DATA

DRAG_STEPS = 15


def dragging_and_registering(user):
    def until_drawn(action, *arguments):
        with slicer.util.RenderBlocker():
            action(*arguments)
            while not user.panel.jobs.idle:
                slicer.app.processEvents(qt.QEventLoop.WaitForMoreEvents)
        slicer.util.forceRenderAllViews()
        slicer.app.processEvents()

    ui, watch = user.open("MRTRUSRegistration"), Stopwatch(user)
    for folder in sorted((DATA / "validation").iterdir())[:2]:
        ui.mrSelector.setCurrentNode(slicer.util.loadVolume(str(folder / "mr.nii.gz")))
        ui.trusSelector.setCurrentNode(slicer.util.loadVolume(str(folder / "trus.nii.gz")))
        ui.mrGlandSelector.setCurrentNode(slicer.util.loadSegmentation(str(folder / "mr_gland.nii.gz")))
    for name in ("Rigid", "Elastic"):
        ui.elasticCheck.checked = name == "Elastic"
        watch.time(f"{name}: Register, until drawn", until_drawn, ui.registerButton.click, painting=True)
        for step in range(DRAG_STEPS):
            watch.time(f"{name}: a step of a drag, until its estimate shows", ui.shiftLSlider.setValue, step % 5 + 1)
            watch.time(f"{name}: the same, until drawn", until_drawn, ui.shiftLSlider.setValue, 0, painting=True)
    watch.time("Paint the six views with nothing changed", until_drawn, lambda: None, painting=True)
    return watch.table("Real")
