"""All three jobs on generated phantoms, scored against their known answers."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from prosregnet.api.cases import confirm, new_case
from prosregnet.api.histology import register
from prosregnet.api.restain import restain_demo
from prosregnet.api.trus import trus_demo
from prosregnet.errors import InputError
from prosregnet.io.tables.points import read_point_table
from prosregnet.phantoms.prostate import write_phantom
from prosregnet.phantoms.specimen import write_specimen
from prosregnet.progress import Progress, portion, silent
from prosregnet.results.histology import HistologyResult

_MARKER = ".prosregnet-demo"


@dataclass(frozen=True)
class DemoOutcome:
    title: str
    accuracy: str
    folder: Path
    review: list[str]


def run_demo(out: str | Path, progress: Progress = silent) -> list[DemoOutcome]:
    """Write the phantoms and their results to the folder `out`.

    >>> [outcome.title for outcome in prosregnet.run_demo("demo")]
    ['Histology to MRI', 'Slanted blocks in quarters', 'MR to ultrasound', 'Re-stained slides']
    """
    out = Path(out)
    # The phantoms have ordinary names such as t2.nii.gz, which must not replace a user's files.
    if out.exists() and not (out / _MARKER).exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} holds something other than a demo. Choose a new or empty folder.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        (out / _MARKER).touch()
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}. Choose another folder.") from error

    histology, error_mm = histology_demo(out / "histology", portion(progress, 0, 0.35))
    progress(0.35, "Cutting the prostate phantom into blocks")
    specimen = write_specimen(out / "specimen" / "inputs")
    blocks = register(specimen.case_path, out / "specimen" / "result", progress=portion(progress, 0.4, 0.55))
    trus = trus_demo(out / "ultrasound", portion(progress, 0.55, 0.8))
    slides, error_px = restain_demo(out / "slides", portion(progress, 0.8, 1))
    outcomes = (
        ("Histology to MRI", f"{error_mm:.2f} mm (Dice {histology.record.measures['dice']:.3f})", histology),
        ("Slanted blocks in quarters", f"{specimen.error_mm(blocks):.2f} mm", blocks),
        ("MR to ultrasound", f"{trus.record.measures['landmark_error_mm']:.2f} mm", trus),
        ("Re-stained slides", f"{error_px:.2f} px", slides),
    )
    return [DemoOutcome(title, accuracy, result.folder, result.record.review) for title, accuracy, result in outcomes]


def histology_demo(folder: Path, progress: Progress = silent) -> tuple[HistologyResult, float]:
    """Take a phantom's raw folder the way a user would. Gives the result and its mean error at the known points."""
    progress(0, "Drawing the prostate phantom")
    patient, confirmed = folder / "inputs", folder / "confirmed.json"
    phantom = write_phantom(patient)
    for file in (phantom.case_path, patient / "gland.nii.gz", confirmed):
        file.unlink(missing_ok=True)
    case = new_case(patient, right_ink="blue").path
    first = register(case, folder / "first-look", progress=portion(progress, 0.3, 0.7))
    result = register(confirm(first.folder, confirmed).path, folder / "result", progress=portion(progress, 0.7, 1))
    table = read_point_table(phantom.landmarks_path, ["section", "x", "y", "l", "p", "s"])
    names, section_xy, true_lps = np.array(table.texts("section")), table.points("xy"), table.points("lps")
    misses = [
        each.transform.section_to_mri(section_xy[names == each.id]) - true_lps[names == each.id]
        for each in result.sections
    ]
    return result, float(np.linalg.norm(np.concatenate(misses), axis=1).mean())
