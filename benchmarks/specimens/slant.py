"""Blocks at a slant, painted from the T2 scans: `python -m benchmarks.specimens.slant [SPLIT]`."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from prosregnet.histology.case.file import parse_case
from prosregnet.histology.inputs.reading import read_inputs
from prosregnet.histology.mapping.registration import register_sections
from prosregnet.histology.mapping.stacking import place_case
from prosregnet.histology.methods.interface import load_method

from ..tables import print_table
from ..wholemount.cases import DATA
from .painting import case_of, paint_specimen, sections_in

ROWS = [(True, "stated"), (True, "found"), (True, "slices"), (False, "found"), (False, "along")]


def measure(specimen, planes: str, pictures: bool, method) -> tuple[float, float, float]:
    """The error in three dimensions, whether the interval holds the tilt, and whether a slant was reported."""
    placed = place_case(read_inputs(parse_case(case_of(specimen, planes, pictures=pictures), Path.cwd())))
    pairs = zip(register_sections(placed.inputs, placed.placements, method), sections_in(specimen, planes), strict=True)
    misses = np.concatenate([found.transform.section_to_mri(true.section_xy) - true.mri_lps for found, true in pairs])
    interval = placed.inputs.blocks and placed.inputs.blocks.record.tilt_interval_deg
    holds = interval[0] <= specimen.slant.tilt_deg <= interval[1] if interval else np.nan
    told = any(each.code == "slanted" for each in placed.reasons()) if planes == "slices" else np.nan
    return np.linalg.norm(misses, axis=1).mean(), holds, told


def rows(scans: list[Path], folder: Path):
    method = load_method("best", "cpu", None)
    specimens = {
        slanted: [paint_specimen(scan, folder / f"{scan.name}-{slanted}", slanted=slanted) for scan in scans]
        for slanted in (True, False)
    }
    for pictures in (True, False):
        for slanted, planes in ROWS:
            errors, *shares = np.array([measure(each, planes, pictures, method) for each in specimens[slanted]]).T
            counts = ["" if np.isnan(each).any() else f"{each.sum():.0f} of {len(each)}" for each in shares]
            kind = "Pictures" if pictures else "Masks", "12° to 22°" if slanted else "None", planes
            yield *kind, f"{errors.mean():.2f}", f"{errors.max():.2f}", *counts


if __name__ == "__main__":
    header = ["Sections", "Slant", "Planes", "Mean, mm", "Worst case, mm", "Interval holds", "Told of the slant"]
    with tempfile.TemporaryDirectory() as temporary:
        split = sys.argv[1] if len(sys.argv) > 1 else "validation"
        print_table(header, rows(sorted((DATA / "t2-glands" / split).iterdir()), Path(temporary)))
