"""How the default method's typical error and confidence relate to its error at the interior landmarks.

python -m benchmarks.wholemount.uncertainty
"""

import numpy as np
from scipy import stats

from benchmarks.tables import print_table
from prosregnet.histology.mapping.registration import register_sections
from prosregnet.histology.mapping.uncertainty import CLOSE_ENOUGH_MM
from prosregnet.histology.methods.interface import load_method
from prosregnet.histology.placement.placing import place_sections

from .cases import Patient, patient_folders, read_patient, with_drawn_outlines


def expected_and_real(patient: Patient) -> list[list[float]]:
    """For each section: its typical error and its measured one, then its confidence and its share of close points."""
    rows = []
    registered = register_sections(patient.inputs, place_sections(patient.inputs), load_method("best"))
    for marked, section in zip(patient.sections, registered, strict=True):
        if len(marked.section_xy):
            real_mm = np.linalg.norm(section.transform.section_to_mri(marked.section_xy) - marked.mri_lps, axis=1)
            close = np.mean(real_mm <= CLOSE_ENOUGH_MM)
            rows.append([section.record.expected_error_mm, real_mm.mean(), section.record.confidence, close])
    return rows


def main() -> None:
    patients, rows = [read_patient(each) for each in patient_folders("validation")], []
    for name, group in (("As given", patients), ("Smoothed and shifted", map(with_drawn_outlines, patients))):
        found = np.array([row for each in group for row in expected_and_real(each)])
        expected_mm, real_mm, confidence, close = found.mean(axis=0)
        ranking = stats.spearmanr(found[:, 0], found[:, 1]).statistic
        rows.append(
            [name, f"{expected_mm:.2f}", f"{real_mm:.2f}", f"{confidence:.0%}", f"{close:.0%}", f"{ranking:.2f}"]
        )
    header = ["MRI outlines", "Typical error, mm", "Measured, mm", "Confidence", "Within 3 mm", "Rank correlation"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
