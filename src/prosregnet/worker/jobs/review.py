"""The worker's jobs for the TumorBoardReview module."""

import os
from functools import lru_cache
from pathlib import Path

from prosregnet.api.deep_zoom import SlideReader
from prosregnet.api.report import write_report
from prosregnet.errors import InputError
from prosregnet.findings.detection import OverlapRule
from prosregnet.geometry.affine import Array
from prosregnet.progress import Progress, portion
from prosregnet.results.folder import RESULT_FILE, read_result_json
from prosregnet.results.histology import HistologyResult


def find_results(folder: str, progress: Progress) -> list[Path]:
    """The histology results in a folder or below it. Damaged ones are listed too, so that no patient goes missing."""
    found = []
    for parent, folders, files in os.walk(Path(folder).resolve()):
        progress(0, "Looking for results")
        # A result that is still being written lies in a hidden folder.
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if RESULT_FILE in files and _may_be_histology(Path(parent)):
            found.append(Path(parent))
    if not found:
        raise InputError(f"{folder} holds no histology result. Choose a result folder, or a folder above several.")
    return found


def demo(folder: str, progress: Progress) -> list[Path]:
    from prosregnet.api.histology import register
    from prosregnet.phantoms.prostate import write_phantom

    progress(0, "Making a phantom")
    phantom = write_phantom(Path(folder) / "case", slices=(6, 7, 8), side_px=1600)
    result = register(
        phantom.case_path, Path(folder) / "result", output_pixel_um=100, progress=portion(progress, 0.4, 1)
    )
    return [result.folder]


def report(folder: str, least_overlap_percent: int, least_sampled_percent: int) -> Path:
    return write_report(folder, OverlapRule(least_overlap_percent, least_sampled_percent))[0]


def read_detail(
    folder: str,
    registered_at: int,
    section_id: str,
    slide_folders: list[str],
    corner_mm: Array,
    pixel_mm: float,
    size: tuple[int, int],
) -> Array:
    return _reader(folder, registered_at, section_id, *slide_folders).read(corner_mm, pixel_mm, size)


@lru_cache(maxsize=2)
def _reader(folder: str, registered_at: int, section_id: str, *slide_folders: str) -> SlideReader:
    result = HistologyResult.load(Path(folder))
    if result.histology_path.stat().st_mtime_ns != registered_at:
        raise InputError("This case has been registered again. Click it in the worklist to see the new result.")
    return SlideReader(result, section_id, [Path(each) for each in slide_folders])


def _may_be_histology(folder: Path) -> bool:
    try:
        return bool(read_result_json(folder).get("kind") == "histology")
    except InputError:
        return (folder / "histology.nrrd").exists()
