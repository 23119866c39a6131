"""How soon the ProsRegNet module shows a dragged correction: through its real form, scene and worker.

PYTHONPATH=Testing python -m benchmarks.wholemount.redraw
"""

import time

import numpy as np

from support.rig import Rig

# isort: split
from prosregnet.histology.case.model import Correction
from prosregnet.scene.frames import ras_from_lps
from prosregnet.scene.histology.session import ON_MRI

from .cases import MarkedSection, patient_folders, read_patient
from .corrections import corrected

NUDGE_MM = np.array([0.2, 0.0, 0.0])


def drag_ms(rig: Rig, marked: MarkedSection) -> float:
    """From moving one of the section's points until the scene holds its new overlay, labels and grid."""
    session = rig.panel.session
    draft, section = session.current, session.result.section(marked.id)
    _, kept = corrected(section.transform, marked, section.section_outlines["gland"])
    draft.entry.corrections = [
        Correction(section_xy=marked.section_xy[each].tolist(), mri_lps=marked.mri_lps[each].tolist()) for each in kept
    ]
    session.changed()
    points = rig.panel.state.node(ON_MRI)
    points.InvokeEvent(points.PointStartInteractionEvent)
    start = time.perf_counter()
    points.SetNthControlPointPositionWorld(0, *ras_from_lps(marked.mri_lps[kept[0]] + NUDGE_MM))
    assert not rig.panel.jobs.idle
    rig.wait()
    elapsed_ms = 1000 * (time.perf_counter() - start)
    assert not rig.panel.status.label.text, "The correction was refused."
    points.InvokeEvent(points.PointEndInteractionEvent)
    rig.wait()
    return elapsed_ms


def main() -> None:
    times_ms = []
    for folder in patient_folders("validation"):
        with Rig("ProsRegNet") as rig:
            rig.click(rig.ui.openCaseButton, folder / "case.json")
            rig.click(rig.ui.registerButton)
            for row, marked in enumerate(read_patient(folder).sections):
                rig.ui.sectionTable.selectRow(row)
                times_ms.append(drag_ms(rig, marked))
    median, nearly_all, most = np.percentile(times_ms, [50, 95, 100])
    print(f"{len(times_ms)} sections: median {median:.0f} ms, 95% within {nearly_all:.0f} ms, at most {most:.0f} ms")


if __name__ == "__main__":
    main()
