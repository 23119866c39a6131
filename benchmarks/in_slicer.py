"""How long the modules keep a user waiting in the desktop application, on Linux.

scripts/test-in-slicer PATH/TO/Slicer benchmarks/in_slicer.py [-k usual|tenfold|real]

Each kind of input gets a fresh Slicer. Painting the views is timed apart, since without a graphics card it outweighs
the rest. Beside the time on the clock stands the processor time of Slicer and its worker together, which other
programs do not inflate.
"""

import json
import os
import re
import shutil
import subprocess
import time
from collections import defaultdict
from contextlib import nullcontext, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path

import numpy as np
import qt
import slicer
from desktop.user import in_a_fresh_slicer

from benchmarks.tables import print_table
from prosregnet.panels.worker_process import shared_worker
from prosregnet.scene.frames import ras_from_lps

ROOT = Path(__file__).parents[1]
_KINDS = ("Usual", "Tenfold", "Real")


class Stopwatch:
    def __init__(self, user):
        self.user, self._times_s = user, defaultdict(list)

    def time(self, step, action, *arguments, with_jobs=True, painting=False):
        self.user.wait()
        while not shared_worker().idle:
            self.user.settle()
        with nullcontext() if painting else slicer.util.RenderBlocker():
            start = _clocks_s()
            action(*arguments)
            while with_jobs and not shared_worker().idle:
                slicer.app.processEvents(qt.QEventLoop.WaitForMoreEvents)
            self._times_s[step].append(_clocks_s() - start)
        self.user.wait()

    def open(self, module):
        self.user.open("Data")
        self.time(f"{module}: open the module", slicer.util.selectModule, module, with_jobs=False)
        return self.user.open(module)

    def table(self, kind):
        """With a column for each kind of input so far. A step that was repeated gives its median."""
        medians_ms = {step: 1000 * np.median(times, axis=0) for step, times in self._times_s.items()}
        figures = {step: "{:.0f} ({:.0f})".format(*each) for step, each in medians_ms.items()}
        for name, pid in (("Slicer", os.getpid()), ("the worker", shared_worker().pid)):
            peak_kb = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
            figures[f"Peak memory of {name}, GB"] = f"{int(peak_kb) / 1e6:.2f}"
        files = {each: self.user.folder / f"{each}.figures" for each in _KINDS}
        files[kind].write_text(json.dumps(figures))
        columns = {each: json.loads(file.read_text()) for each, file in files.items() if file.exists()}
        steps = dict.fromkeys(step for column in columns.values() for step in column)
        with redirect_stdout(StringIO()) as table:
            rows = ([step, *(column.get(step, "") for column in columns.values())] for step in steps)
            print_table(["Step, in ms on the clock (and of the processor)", *columns], rows)
        return table.getvalue()


def _clocks_s():
    pid = shared_worker().pid
    worker_s = time.clock_gettime(~pid << 3 | 2) if pid else 0  # The clock that `clock_getcpuclockid` names.
    return np.array([time.perf_counter(), time.process_time() + worker_s])


def _histology(watch, cases, results):
    """Two patients, of whom the second may be a raw folder."""
    from prosregnet.scene.histology.presenters.result import ResultPresenter

    user = watch.user
    watch.time("The first module, until the worker is warm", slicer.util.selectModule, "ProsRegNet")
    ui, panel = user.open("ProsRegNet"), user.panel
    for number, (case, which) in enumerate(zip(cases, ("first", "next"), strict=True)):
        watch.time(f"Open the {which} case", panel.case.open_folder, case)
        watch.time(f"Register the {which} case", ui.registerButton.click)
        watch.time("Save a result", ResultPresenter(panel.session).save, results / str(number))
    for row in range(ui.sectionTable.rowCount):
        _drag_a_correction(watch)
        if row + 1 < ui.sectionTable.rowCount:
            watch.time("Go to the next section", ui.nextButton.click)
    watch.time("Paint four views", slicer.util.forceRenderAllViews, painting=True)
    user.open("Data")
    watch.time("Come back to the module", slicer.util.selectModule, "ProsRegNet", with_jobs=False)
    user.open("ProsRegNet")
    watch.time("Save the scene", slicer.util.saveScene, str(results.with_suffix(".mrb")))
    watch.time("Close the scene", slicer.mrmlScene.Clear)
    watch.time("Open the scene", user.load_scene, results.with_suffix(".mrb"), "ProsRegNet")
    user.close_scene()


def _drag_a_correction(watch):
    """From moving one of four pairs' points until the scene holds the new overlay and outlines."""
    from prosregnet.geometry.outlines import trace
    from prosregnet.histology.case.model import Correction
    from prosregnet.scene.histology.session import ON_MRI

    panel, session = watch.user.panel, watch.user.panel.session
    section = session.result.section(session.current.id)
    gland = section.section_outlines["gland"]
    section_xy = (trace(gland, 4)[0][:4] + gland.centroid.coords[0]) / 2
    mri_lps = section.transform.section_to_mri(section_xy) + np.array([[1.5, 0, 0], [0, 1.5, 0], [-1, 1, 0], [1, 1, 0]])
    pairs = zip(section_xy.tolist(), mri_lps.tolist(), strict=True)
    session.current.entry.corrections = [Correction(section_xy=xy, mri_lps=lps) for xy, lps in pairs]
    session.current.corrections_basis = session.bases.of_corrections(session.current)
    panel.status.show_message("")
    session.changed()
    points = panel.state.node(ON_MRI)
    points.InvokeEvent(points.PointStartInteractionEvent)
    for step_mm in (0.1, 0.2, 0.3):
        ras = ras_from_lps(mri_lps[0] + [step_mm, 0, 0])
        watch.time("Redraw a dragged correction", points.SetNthControlPointPositionWorld, 0, *ras)
        assert not panel.status.label.text, panel.status.label.text
    watch.time("Let go of it", points.InvokeEvent, points.PointEndInteractionEvent)


def _board(watch, results, times):
    for copy in range(1, times):
        for number in "01":
            shutil.copytree(results / number, results / f"{number}-{copy}")
    ui = watch.open("TumorBoardReview")
    presenter = watch.user.panel.presenter
    watch.time("Add the results", presenter.add_results, results)
    for row in (len(presenter.worklist) - 1, 0) * 2:
        watch.time("Go to another patient", presenter.choose, row, with_jobs=False)
        for button in (ui.nextSliceButton, ui.previousSliceButton):
            if button.enabled:
                watch.time("Go to the next section at the board", button.click, with_jobs=False)
    watch.time("Accept a section", ui.acceptButton.click, with_jobs=False)
    watch.user.close_scene()


def _ultrasound(watch, folder):
    ui = watch.open("MRTRUSRegistration")
    ui.mrSelector.setCurrentNode(slicer.util.loadVolume(str(folder / "mr.nii.gz")))
    ui.mrGlandSelector.setCurrentNode(slicer.util.loadSegmentation(str(folder / "mr_gland.nii.gz")))
    watch.time(
        "Choose the ultrasound, until its error is estimated",
        ui.trusSelector.setCurrentNode,
        slicer.util.loadVolume(folder / "trus.nii.gz"),
    )
    watch.time("Register it after that", ui.registerButton.click)
    watch.user.close_scene()


def _slides(watch, folder):
    ui = watch.open("RestainRegistration")
    presenter = watch.user.panel.presenter
    watch.time("Open a slide", presenter.choose_slide, "fixed", folder / "he.ome.tif")
    watch.time("Open a slide", presenter.choose_slide, presenter.pairing.selected, folder / "ihc.ome.tif")
    watch.time("Align them", ui.alignButton.click)
    watch.time("Zoom to full resolution", ui.fullResolutionButton.click)
    watch.time("Export, with the image", partial(presenter.export, folder, merge=False, write_image=True))


def _generated(user, kind, times):
    """The inputs are written by another process, which leaves Slicer's peak memory and imports as a user has them."""
    folder, watch = user.folder / kind, Stopwatch(user)
    code = "import sys, pathlib, benchmarks.waiting.steps as s; s.write_inputs(pathlib.Path(sys.argv[1]), {})"
    search_path = [str(ROOT), str(ROOT / "src"), os.environ.get("PYTHONPATH")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, search_path))}
    subprocess.run([shutil.which("PythonSlicer"), "-c", code.format(times), folder], env=environment, check=True)
    _histology(watch, [folder / "patient", folder / "raw"], folder / "results")
    _board(watch, folder / "results", times)
    _ultrasound(watch, folder / "fusion")
    _slides(watch, folder / "slides")
    return watch


def usual_inputs(user):
    return _generated(user, "Usual", 1).table("Usual")


@in_a_fresh_slicer
def tenfold_inputs(user):
    return _generated(user, "Tenfold", 10).table("Tenfold")


@in_a_fresh_slicer
def real_patients(user):
    data = Path(os.environ.get("PROSREGNET_DATA", ROOT.parent / "shared" / "data"))
    cases = sorted(path.parent for path in data.glob("wholemount/validation/*/case.json"))
    if not cases:
        return f"Left out, as {data} holds no validation patients."
    watch = Stopwatch(user)
    _histology(watch, cases[1:3], user.folder / "results")
    _board(watch, user.folder / "results", 1)
    return watch.table("Real")
