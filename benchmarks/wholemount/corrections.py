"""What four point pairs do for the rest of a section.

python -m benchmarks.wholemount.corrections [--split train]
"""

import argparse

import numpy as np
from scipy.spatial.distance import cdist

from prosregnet.geometry.affine import Array
from prosregnet.geometry.corrections import FoldError, apply_corrections
from prosregnet.geometry.outlines import Region
from prosregnet.geometry.section_transform import SectionTransform
from prosregnet.histology.mapping.registration import transform_of
from prosregnet.histology.methods.interface import load_method

from .cases import MarkedSection, Patient, patient_folders, read_patient
from .scoring import Score, interior_error_mm, paired_difference_mm

PAIRS = 4


def chosen_points(section_xy: Array, gland: Region) -> list[int]:
    """The point nearest the gland's centre, then each time the one farthest from those chosen."""
    chosen = [int(cdist(gland.centroid.coords, section_xy).argmin())]
    while len(chosen) < PAIRS:
        chosen.append(int(cdist(section_xy, section_xy[chosen]).min(axis=1).argmax()))
    return chosen


def corrected(automatic: SectionTransform, section: MarkedSection, gland: Region) -> tuple[SectionTransform, list[int]]:
    """As in the module, the pairs are added one at a time, and one that would fold the tissue is left out."""
    transform, kept = automatic, []
    for point in chosen_points(section.section_xy, gland):
        tried = [*kept, point]
        try:
            transform = apply_corrections(automatic, section.section_xy[tried], section.mri_lps[tried], gland)
        except FoldError:
            continue
        kept = tried
    return transform, kept


def misses_mm(transform: SectionTransform, section: MarkedSection) -> Array:
    return np.linalg.norm(transform.section_to_mri(section.section_xy) - section.mri_lps, axis=1)


def report_accuracy(patients: list[Patient]) -> None:
    before, after, landings_mm = [], [], []
    for patient in patients:
        glands = {section.id: section.gland for section in patient.inputs.sections}
        for section, estimate in zip(patient.sections, load_method("best").estimate(patient.pairs), strict=True):
            if len(section.section_xy) <= PAIRS:
                continue
            automatic = transform_of(estimate, section.pair, patient.inputs.mri.stack.plane(section.index))
            transform, kept = corrected(automatic, section, glands[section.id])
            chosen = chosen_points(section.section_xy, glands[section.id])
            landings_mm += misses_mm(transform, section)[kept].tolist()
            for scores, each in ((before, automatic), (after, transform)):
                error_mm = float(np.delete(misses_mm(each, section), chosen).mean())
                folds = bool(each.field.size_changes().min() <= 0)
                scores.append(Score(patient.name, section.id, error_mm, np.nan, folds, np.nan))
    first_mm, then_mm = interior_error_mm(before), interior_error_mm(after)
    _, low, high = paired_difference_mm(after, before)
    print(f"{len(before)} sections with more than {PAIRS} interior points")
    print(f"Error at the other points: {first_mm:.2f} -> {then_mm:.2f} mm, a fall of {1 - then_mm / first_mm:.1%}")
    print(f"95% interval of the change, over patients: {low:+.2f} to {high:+.2f} mm")
    print(f"Sections that improve: {sum(b.error_mm < a.error_mm for a, b in zip(before, after, strict=True))}")
    print(f"Pairs refused: {PAIRS * len(before) - len(landings_mm)} of {PAIRS * len(before)}")
    print(f"Farthest landing from its target: {max(landings_mm):.3f} mm")
    print(f"Sections that fold: {sum(score.folds for score in after)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=("train", "validation"), default="validation")
    report_accuracy([read_patient(folder) for folder in patient_folders(parser.parse_args().split)])


if __name__ == "__main__":
    main()
