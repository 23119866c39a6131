"""Finding the sections and slices to train on below a folder."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.outlines import filled, region_of
from prosregnet.histology.case.file import read_case
from prosregnet.histology.inputs.gland_outline import close_seams, outline_to_fit
from prosregnet.histology.inputs.preparation import Orientation, Pair, Square, prepare_level, prepare_section, square_of
from prosregnet.histology.inputs.reading import CaseInputs, read_inputs
from prosregnet.io.slides.slide import open_slide
from prosregnet.tissue.finding import find_tissue

_DARKEST_GLAND = 8


@dataclass(frozen=True)
class TrainingSquare:
    patient: str
    square: Square
    is_mri: bool


def find_files(folder: Path, pattern: str) -> list[Path]:
    """Matching files below a folder, except those kept for validation."""
    found = sorted(folder.resolve().rglob(pattern))
    return [path for path in found if "validation" not in (part.casefold() for part in path.parts)]


def stated_pairs(inputs: CaseInputs) -> Iterator[tuple[str, int, Pair]]:
    """The id, slice and prepared pair of each section whose slice and orientation the case states."""
    for section, index in zip(inputs.sections, inputs.stated_slices, strict=True):
        flip, rotation_deg = section.entry.flip, section.entry.rotation_deg
        if index is not None and flip is not None and rotation_deg is not None:
            upright = prepare_section(section, Orientation(flip, rotation_deg))
            yield section.id, index, Pair(upright, prepare_level(inputs.mri, inputs.mri.level(index)))


def read_squares(folder: Path) -> list[TrainingSquare]:
    """Both sides of every `case.json`, and the single upright pictures `hist_PATIENT_*` and `mri_PATIENT_*`."""
    squares = []
    for path in find_files(folder, "case.json"):
        patient = path.parent.relative_to(folder.resolve()).as_posix()
        for _, _, pair in stated_pairs(read_inputs(read_case(path))):
            squares += [TrainingSquare(patient, pair.section, False), TrainingSquare(patient, pair.mri, True)]
    for prefix in ("hist", "mri"):
        for path in find_files(folder, f"{prefix}_*_*.*"):
            if path.suffix.lower() in (".png", ".jpg", ".jpeg", ".tif", ".tiff"):
                is_mri = prefix == "mri"
                squares.append(TrainingSquare(path.name.split("_")[1], _read_single(path, is_mri), is_mri))
    if len({each.patient for each in squares}) < 2:
        raise InputError(f"{folder} holds fewer than two patients outside validation folders. Give a folder of cases.")
    return squares


def _read_single(path: Path, is_mri: bool) -> Square:
    with open_slide(path) as slide:
        picture = slide.thumbnail(1024)
    if is_mri:
        grey = picture[..., 0].astype(np.float32)
        # Opening removes the JPEG ringing around a crop that was masked to black.
        tissue = filled(region_of(grey > _DARKEST_GLAND)).buffer(-2).buffer(2)
    else:
        tissue = region_of(find_tissue(picture))
    if tissue.is_empty:
        raise InputError(f"There is no tissue in {path}. Remove it from the training data.")
    return square_of(grey if is_mri else picture, np.eye(3), outline_to_fit(close_seams(tissue))[0], np.eye(3))
