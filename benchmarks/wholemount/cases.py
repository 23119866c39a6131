"""The whole-mount patients, prepared for a method and with their interior point pairs."""

import csv
import os
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from prosregnet.geometry.affine import Array
from prosregnet.histology.case.file import read_case
from prosregnet.histology.inputs.preparation import Pair, prepare_level
from prosregnet.histology.inputs.reading import CaseInputs, read_inputs
from prosregnet.training.histology.sections import stated_pairs

DATA = Path(os.environ.get("PROSREGNET_DATA", Path(__file__).resolve().parents[3] / "shared" / "data"))
SMOOTHING_MM = 2.0
MOST_SHIFT_MM = 1.0


@dataclass(frozen=True, eq=False)
class MarkedSection:
    id: str
    index: int
    pair: Pair
    section_xy: Array
    mri_lps: Array


@dataclass(frozen=True, eq=False)
class Patient:
    name: str
    inputs: CaseInputs
    sections: list[MarkedSection]

    @property
    def pairs(self) -> list[Pair]:
        return [section.pair for section in self.sections]


def patient_folders(split: str) -> list[Path]:
    folders = sorted(path.parent for path in (DATA / "wholemount" / split).glob("*/case.json"))
    if not folders:
        raise SystemExit(
            f"There are no cases in {DATA / 'wholemount' / split}. Set PROSREGNET_DATA to the data folder."
        )
    return folders


def read_patient(folder: Path) -> Patient:
    inputs = read_inputs(read_case(folder / "case.json"))
    with (folder / "landmarks.csv").open(newline="") as stream:
        rows = [row for row in csv.DictReader(stream) if row["kind"] == "interior"]
    sections = []
    for name, index, pair in stated_pairs(inputs):
        points = np.array([[row[key] for key in "xylps"] for row in rows if row["section"] == name], float)
        sections.append(MarkedSection(name, index, pair, *np.hsplit(points.reshape(-1, 5), [2])))
    return Patient(folder.name, inputs, sections)


def with_drawn_outlines(patient: Patient) -> Patient:
    """The same patient with MRI outlines more like a radiologist's: smoothed, and each shifted its own way."""
    mri = patient.inputs.mri
    generator = np.random.default_rng(zlib.crc32(patient.name.encode()))
    gland = mri.gland.copy()
    pixel_mm = mri.stack.pixel_mm[::-1]
    for outline in mri.stack.view(gland):
        angle, length_mm = generator.uniform(0, 2 * np.pi), generator.uniform(0, MOST_SHIFT_MM)
        smoothed = ndimage.gaussian_filter(outline.astype(np.float32), SMOOTHING_MM / pixel_mm)
        shift = length_mm * np.array([np.sin(angle), np.cos(angle)]) / pixel_mm
        outline[:] = ndimage.shift(smoothed, shift, order=1) > 0.5
    mri = replace(mri, gland=gland)
    sections = [
        replace(each, pair=replace(each.pair, mri=prepare_level(mri, mri.level(each.index))))
        for each in patient.sections
    ]
    return Patient(patient.name, replace(patient.inputs, mri=mri), sections)
