"""Registering, saving and exporting for the ProsRegNet module."""

import io
import shutil
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from prosregnet.api import histology as api
from prosregnet.api import suggestions
from prosregnet.api.cohort.running import register_cohort
from prosregnet.api.exports.exporting import export_result
from prosregnet.histology.case.file import write_case
from prosregnet.progress import Progress
from prosregnet.report.histology import write_histology_report
from prosregnet.report.page import REPORT_FILE
from prosregnet.results.histology import HistologyResult
from prosregnet.results.staging import staged_result
from prosregnet.results.verdicts import Verdicts
from prosregnet.worker.jobs.scene_case import case_on_disk
from prosregnet.worker.jobs.verdict_merge import merged_verdicts

Answer = dict[str, Any]


def suggest(case: Answer, files: list[Answer], device: str, progress: Progress) -> list[Answer]:
    return [asdict(each) for each in suggestions.suggest(case_on_disk(case, files), device=device, progress=progress)]


def register(case: Answer, files: list[Answer], out: str, options: Answer, progress: Progress) -> Answer:
    """Verdicts are left out: the module holds them until the result is saved."""
    result = api.register(case_on_disk(case, files), out, **options, progress=progress)
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        for name in set(result.record.files) - {REPORT_FILE}:
            packed.write(result.folder / name, name)
    volumes = {"histology": result.histology, "uncertainty": result.uncertainty}
    return {
        "archive": np.frombuffer(archive.getbuffer(), np.uint8),
        "volumes": {name: [each.array, each.grid.index_to_lps] for name, each in volumes.items() if each},
    }


def save_case(case: Answer, files: list[Answer], path: str) -> None:
    write_case(case_on_disk(case, files), Path(path))


def save_result(folder: str, out: str, verdicts: Answer, last_saved: Answer, progress: Progress) -> Answer:
    """Copy a result to `out`. Gives the verdicts written, which keep what others have added there since."""
    record = HistologyResult.load(Path(folder)).record
    api.check_same_patient(Path(out), record)
    ours, earlier = Verdicts.model_validate(verdicts), Verdicts.model_validate(last_saved)
    merged = merged_verdicts(ours, earlier, Verdicts.read(Path(out)))
    with staged_result(Path(out)) as staging:
        progress(0.1, "Writing the result")
        shutil.copytree(folder, staging, dirs_exist_ok=True)
        result = HistologyResult.load(staging)
        result.save_verdicts(merged)
        progress(0.5, "Writing the report")
        write_histology_report(result)
        progress(1, "Done")
    return merged.model_dump()


def export(folder: str, out: str, verdicts: Answer, format: str, source: Answer, progress: Progress) -> Answer:
    """`source` picks the DICOM series of a T2 that was not loaded from DICOM by the module."""
    HistologyResult.load(Path(folder)).save_verdicts(Verdicts.model_validate(verdicts))
    exported = export_result(
        folder, out, format=format, source=source.get("path"), series=source.get("series"), progress=progress
    )
    return asdict(exported)


def cohort(folder: str, out: str, method: str, device: str, progress: Progress) -> None:
    register_cohort(folder, out, method=method, device=device, progress=progress)
