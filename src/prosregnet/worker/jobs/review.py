"""The worker's jobs for the TumorBoardReview module."""

import os
from functools import lru_cache
from pathlib import Path

from prosregnet.api.deep_zoom import SlideReader
from prosregnet.api.report import write_report
from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.progress import Progress, portion
from prosregnet.results.folder import RESULT_FILE, read_result_json
from prosregnet.results.histology import HistologyResult
from prosregnet.worker.jobs import handles
from prosregnet.worker.messages import review as messages


@handles(messages.FindResults)
def find_results(job: messages.FindResults, progress: Progress) -> list[Path]:
    found = []
    for parent, folders, files in os.walk(job.folder.resolve()):
        progress(0, "Looking for results")
        # A result that is still being written lies in a hidden folder.
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if RESULT_FILE in files and _may_be_histology(Path(parent)):
            found.append(Path(parent))
    if not found:
        raise InputError(f"{job.folder} holds no histology result. Choose a result folder, or a folder above several.")
    return found


@handles(messages.WriteDemo)
def write_demo(job: messages.WriteDemo, progress: Progress) -> list[Path]:
    from prosregnet.api.histology import register
    from prosregnet.phantoms.prostate import write_phantom

    progress(0, "Making a phantom")
    phantom = write_phantom(job.folder / "case", slices=(6, 7, 8), side_px=1600)
    result = register(phantom.case_path, job.folder / "result", output_pixel_um=100, progress=portion(progress, 0.4, 1))
    return [result.folder.resolve()]


@handles(messages.WriteReport)
def report(job: messages.WriteReport, progress: Progress) -> Path:
    return write_report(job.folder)[0]


@handles(messages.ReadDetail)
def read_detail(job: messages.ReadDetail, progress: Progress) -> Array:
    reader = _reader(job.folder, job.registered_at, job.section_id, job.slide_folders)
    return reader.read(job.corner_mm, job.pixel_mm, job.size)


@lru_cache(maxsize=2)
def _reader(folder: Path, registered_at: int, section_id: str, slide_folders: tuple[Path, ...]) -> SlideReader:
    result = HistologyResult.load(folder)
    if result.histology_path.stat().st_mtime_ns != registered_at:
        raise InputError("This case has been registered again. Click it in the worklist to see the new result.")
    return SlideReader(result, section_id, slide_folders)


def _may_be_histology(folder: Path) -> bool:
    try:
        return bool(read_result_json(folder).get("kind") == "histology")
    except InputError:
        return (folder / "histology.nrrd").exists()
