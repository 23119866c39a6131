"""The worker's jobs for the TumorBoardReview module."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from prosregnet.api.cohort.results import result_folders
from prosregnet.api.deep_zoom import SlideReader
from prosregnet.api.exports.exporting import export_result
from prosregnet.api.report import take_verdicts, write_report
from prosregnet.api.study import run_study
from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.progress import Progress, portion
from prosregnet.results.histology import HistologyResult
from prosregnet.worker.jobs import handles
from prosregnet.worker.messages import review as messages


@handles(messages.FindResults)
def find_results(job: messages.FindResults, progress: Progress) -> list[Path]:
    return result_folders(job.folder.resolve())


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


@handles(messages.TakeVerdicts)
def verdicts(job: messages.TakeVerdicts, progress: Progress) -> tuple[int, list[str]]:
    reports = take_verdicts(job.files, job.folders, progress)
    return len(reports.written), reports.problems


@handles(messages.RunStudy)
def study(job: messages.RunStudy, progress: Progress) -> tuple[Path, str]:
    done = run_study(job.cohort, job.out, include_flagged=job.include_flagged, progress=progress)
    return done.report_path, f"{len(done.counted)} counted, {len(done.left_out)} left out."


@handles(messages.Export)
def export(job: messages.Export, progress: Progress) -> tuple[list[str], list[str]]:
    done = export_result(
        job.folder,
        job.out,
        format=job.format,
        source=job.source,
        include_flagged=job.include_flagged,
        progress=progress,
    )
    return done.notes, done.problems


@handles(messages.ReadDetail)
def read_detail(job: messages.ReadDetail, progress: Progress) -> Array:
    readers = [_reader(job.folder, job.registered_at, name, job.slide_folders, job.stain) for name in job.section_ids]
    return np.asarray(np.max([each.read(job.corner_mm, job.pixel_mm, job.size) for each in readers], axis=0))


@lru_cache(maxsize=8)
def _reader(
    folder: Path, registered_at: int, section_id: str, slide_folders: tuple[Path, ...], stain: str
) -> SlideReader:
    result = HistologyResult.load(folder)
    if result.histology_path.stat().st_mtime_ns != registered_at:
        raise InputError("This case has been registered again. Click it in the worklist to see the new result.")
    return SlideReader(result, section_id, slide_folders, stain)
