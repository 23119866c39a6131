"""How the default method's expected error and confidence relate to its error at the interior landmarks.

python -m benchmarks.wholemount.uncertainty
"""

import numpy as np
from scipy import stats

from benchmarks.tables import print_table
from prosregnet.geometry.affine import apply_affine
from prosregnet.histology.mapping.registration import transform_of
from prosregnet.histology.mapping.uncertainty import CLOSE_ENOUGH_MM, summarise_errors
from prosregnet.histology.methods.interface import load_method

from .cases import Patient, patient_folders, read_patient


def expected_and_real(patient: Patient) -> list[np.ndarray]:
    """For each section, two rows: the map's value where each point lands, and the point's error, in millimetres."""
    found = []
    for section, estimate in zip(patient.sections, load_method("best").estimate(patient.pairs), strict=True):
        if len(section.section_xy):
            transform = transform_of(estimate, section.pair, patient.inputs.mri.stack.plane(section.index))
            landed = transform.section_to_mri(section.section_xy)
            in_square = apply_affine(np.linalg.inv(section.pair.mri.to_frame), transform.plane.from_lps(landed))
            real_mm = np.linalg.norm(landed - section.mri_lps, axis=1)
            found.append(np.stack([estimate.expected_error_mm(in_square), real_mm]))
    return found


def main() -> None:
    sections = [each for folder in patient_folders("validation") for each in expected_and_real(read_patient(folder))]
    expected_mm, real_mm = np.concatenate(sections, axis=1)
    rows = []
    for number, part in enumerate(np.array_split(np.argsort(expected_mm), 4), start=1):
        confidence, mean_mm = summarise_errors(expected_mm[part])
        close = np.mean(real_mm[part] <= CLOSE_ENOUGH_MM)
        rows.append([number, f"{mean_mm:.2f}", f"{real_mm[part].mean():.2f}", f"{confidence:.0%}", f"{close:.0%}"])
    print_table(["Quarter of the points", "Expected, mm", "Measured, mm", "Confidence", "Within 3 mm"], rows)
    by_section = np.array([each.mean(axis=1) for each in sections]).T
    print(f"\nSpearman over {len(real_mm)} points: {stats.spearmanr(expected_mm, real_mm).statistic:.2f}")
    print(f"Spearman over {len(sections)} sections: {stats.spearmanr(*by_section).statistic:.2f}")


if __name__ == "__main__":
    main()
