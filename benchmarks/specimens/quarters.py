"""Real whole mounts cut into quarters: `python -m benchmarks.specimens.quarters [SPLIT]`."""

import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from prosregnet.geometry.affine import apply_affine
from prosregnet.geometry.outlines import mask_of
from prosregnet.histology.case.model import Section
from prosregnet.histology.inputs.reading import read_inputs
from prosregnet.histology.mapping.fragments import by_fragment
from prosregnet.histology.mapping.registration import register_sections
from prosregnet.histology.mapping.stacking import place_case
from prosregnet.histology.methods.interface import load_method
from prosregnet.phantoms.quarters import cut_into_pieces

from ..tables import print_table
from ..wholemount.cases import Patient, patient_folders, read_patient


def cut(patient: Patient, folder: Path) -> list[list]:
    generator, mri = np.random.default_rng(zlib.crc32(patient.name.encode())), patient.inputs.mri
    pieces = []
    for section, marked in zip(patient.inputs.sections, patient.sections, strict=True):
        picture = np.array(Image.open(section.entry.image).convert("RGB"))
        pixel_mm = (mri.gland_on(mri.level(marked.index)).area / section.gland.area) ** 0.5
        tissue = mask_of(section.gland, section.size, np.eye(3))
        pieces.append(
            cut_into_pieces(picture, tissue, {}, pixel_mm, folder / f"{patient.name}-{section.id}", generator)
        )
    return pieces


def measure(patient: Patient, pieces: list[list], flips: bool, method):
    """For each section with interior points: their mean error, and whether its assembly was questioned."""
    sections = [
        Section(
            id=marked.id,
            mri_slice=marked.index,
            fragments=[each.entry.model_copy(update={} if flips else {"flip": None}) for each in own],
        )
        for marked, own in zip(patient.sections, pieces, strict=True)
    ]
    placed = place_case(read_inputs(patient.inputs.case.model_copy(update={"sections": sections})))
    whole = register_sections(placed.inputs, placed.placements, method)
    found = {each.record.id: each for each in by_fragment(placed.inputs, whole)}
    for marked, own in zip(patient.sections, pieces, strict=True):
        misses = []
        for piece in own:
            held = piece.kept[tuple(np.rint(marked.section_xy).astype(int).T[::-1])]
            on_piece = apply_affine(piece.section_to_piece, marked.section_xy[held])
            misses += list(found[piece.entry.id].transform.section_to_mri(on_piece) - marked.mri_lps[held])
        if misses:
            yield np.linalg.norm(misses, axis=1).mean(), bool(found[own[0].entry.id].record.reasons)


def rows(patients: list[Patient], folder: Path):
    method, cuts = load_method("best", "cpu", None), [cut(each, folder) for each in patients]
    for flips in (True, False):
        each_case = zip(patients, cuts, strict=True)
        errors, flagged = np.array([row for each in each_case for row in measure(*each, flips, method)]).T
        wrong = errors > 4
        counts = len(errors), int(flagged.sum()), wrong.sum(), (wrong & (flagged == 0)).sum()
        yield "Stated" if flips else "Found", f"{errors.mean():.2f}", f"{np.median(errors):.2f}", *counts


if __name__ == "__main__":
    header = ["Flips", "Mean, mm", "Median, mm", "Sections", "Flagged", "Over 4 mm", "Over 4 mm and not flagged"]
    with tempfile.TemporaryDirectory() as temporary:
        folders = patient_folders(sys.argv[1] if len(sys.argv) > 1 else "validation")
        print_table(header, rows([read_patient(each) for each in folders], Path(temporary)))
