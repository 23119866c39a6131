"""How long the modules keep a user waiting in the desktop application, on the first validation patients.

scripts/test-in-slicer PATH/TO/Slicer benchmarks/in_slicer.py

Painting the views is timed apart, since without a graphics card it outweighs the rest. Each figure is the median time
on the clock, and the processor time of Slicer and its worker together, which other programs do not inflate.
"""

import time
from pathlib import Path

import numpy as np
import slicer

from prosregnet.panels.worker_process import shared_worker
from prosregnet.scene.frames import ras_from_lps


def _patients():
    from benchmarks.wholemount.cases import patient_folders  # Not before the modules' own imports have been timed.

    return patient_folders("validation")[:3]


def _clocks_s():
    worker = Path(f"/proc/{shared_worker().pid}/stat")
    ticks = worker.read_text().split()[13:15] if worker.exists() else []
    return np.array([time.perf_counter(), time.process_time() + sum(map(int, ticks)) / 100])


def _timed_s(user, action, *, with_jobs=True):
    user.wait()
    while not shared_worker().idle:
        user.settle()
    with slicer.util.RenderBlocker():
        start = _clocks_s()
        action()
        while with_jobs and user.panel and not user.panel.jobs.idle:
            time.sleep(0.002)
            slicer.app.processEvents()
        return _clocks_s() - start


def _figure(times_s):
    clock_ms, processor_ms = 1000 * np.median(np.reshape(times_s, (-1, 2)), axis=0)
    return f"{clock_ms:.0f} ms, {processor_ms:.0f} ms of processor time"


def opening_each_module_for_the_first_time(user):
    names = ("ProsRegNet", "TumorBoardReview", "MRTRUSRegistration", "RestainRegistration")
    return "; ".join(f"{name} {_figure(_timed_s(user, lambda n=name: slicer.util.selectModule(n)))}" for name in names)


def opening_and_registering_a_case(user):
    ui, opening, registering = user.open("ProsRegNet"), [], []
    for folder in _patients():
        opening.append(_timed_s(user, lambda folder=folder: user.panel.case.open(folder / "case.json")))
        registering.append(_timed_s(user, ui.registerButton.click))
        (out := user.folder / "results" / folder.name).mkdir(parents=True)
        user.click(ui.saveResultButton, out)
    return f"open {_figure(opening)}; register {_figure(registering)}"


def coming_back_to_a_module(user):
    user.open("Data")
    figure = _figure(_timed_s(user, lambda: slicer.util.selectModule("ProsRegNet")))
    user.open("ProsRegNet")
    return figure


def the_next_section(user):
    return _figure([_timed_s(user, user.ui.nextButton.click) for _ in range(user.ui.sectionTable.rowCount - 1)])


def a_dragged_correction(user):
    """From moving one of a section's points until the scene holds its new overlay, labels and grid."""
    from benchmarks.wholemount.cases import read_patient
    from benchmarks.wholemount.corrections import corrected
    from prosregnet.histology.case.model import Correction
    from prosregnet.scene.histology.session import ON_MRI

    session, times_s = user.panel.session, []
    user.panel.status.show_message("")
    for row, marked in enumerate(read_patient(_patients()[-1]).sections):
        user.ui.sectionTable.selectRow(row)
        section = session.result.section(marked.id)
        _, kept = corrected(section.transform, marked, section.section_outlines["gland"])
        session.current.entry.corrections = [
            Correction(section_xy=marked.section_xy[each].tolist(), mri_lps=marked.mri_lps[each].tolist())
            for each in kept
        ]
        session.changed()
        points = user.panel.state.node(ON_MRI)
        points.InvokeEvent(points.PointStartInteractionEvent)
        for step_mm in (0.1, 0.2):
            ras = ras_from_lps(marked.mri_lps[kept[0]] + [step_mm, 0, 0])
            times_s.append(_timed_s(user, lambda p=points, ras=ras: p.SetNthControlPointPositionWorld(0, *ras)))
            assert not user.panel.status.label.text, "The correction was refused."
        points.InvokeEvent(points.PointEndInteractionEvent)
    return _figure(times_s)


def painting_four_views(user):
    start = _clocks_s()
    slicer.util.forceRenderAllViews()
    return _figure(_clocks_s() - start)


def saving_the_scene(user):
    return _figure(_timed_s(user, lambda: user.save_scene("timed.mrb")))


def the_next_patient_and_section_at_the_board(user):
    user.close_scene()
    ui = user.open("TumorBoardReview")
    user.click(ui.addButton, user.folder / "results")
    patients = [_timed_s(user, ui.nextPatientButton.click, with_jobs=False) for _ in _patients()[1:]]
    buttons = (ui.previousSliceButton, ui.nextSliceButton) * 2
    sections = [_timed_s(user, button.click, with_jobs=False) for button in buttons]
    return f"patient {_figure(patients)}; section {_figure(sections)}"
