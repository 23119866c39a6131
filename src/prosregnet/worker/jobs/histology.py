"""Registering, saving and exporting for the ProsRegNet module."""

import io
import shutil
import zipfile
from typing import Any, cast

from prosregnet.api import histology as api
from prosregnet.api import suggestions
from prosregnet.api.cohort.running import register_cohort
from prosregnet.api.exports.exporting import export_result
from prosregnet.histology.case.file import write_case
from prosregnet.io.workings import WORKINGS_FILE
from prosregnet.progress import Progress
from prosregnet.report.histology import write_histology_report
from prosregnet.report.page import REPORT_FILE
from prosregnet.results.histology import HistologyResult
from prosregnet.results.storage.staging import staged_result
from prosregnet.results.verdicts import Verdicts
from prosregnet.worker.jobs import handles
from prosregnet.worker.jobs.scene_case import case_on_disk
from prosregnet.worker.jobs.verdict_merge import merged_verdicts
from prosregnet.worker.messages import histology as messages


@handles(messages.Suggest)
def suggest(job: messages.Suggest, progress: Progress) -> list[messages.Guess]:
    guesses = []
    for each in suggestions.suggest(case_on_disk(job.case), device=job.device, progress=progress):
        place, normal = cast(Any, (tuple(each.mri_position_lps), tuple(each.normal_lps)))
        guesses.append(messages.Guess(place, each.flip, each.rotation_deg, each.flip_confidence, normal, each.position))
    return guesses


@handles(messages.Register)
def register(job: messages.Register, progress: Progress) -> messages.Registered:
    result = api.register(
        case_on_disk(job.case),
        job.out,
        method=job.method,
        device=job.device,
        output_pixel_um=job.output_pixel_um,
        progress=progress,
    )
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
        for name in set(result.record.files) - {REPORT_FILE, WORKINGS_FILE}:
            packed.write(result.folder / name, name)
    return messages.Registered(archive.getvalue(), result.histology)


@handles(messages.SaveCase)
def save_case(job: messages.SaveCase, progress: Progress) -> None:
    write_case(case_on_disk(job.case), job.path)


@handles(messages.SaveResult)
def save_result(job: messages.SaveResult, progress: Progress) -> Verdicts:
    api.check_same_patient(job.out, HistologyResult.load(job.folder).record)
    merged = merged_verdicts(job.verdicts, job.last_saved, Verdicts.read(job.out))
    with staged_result(job.out) as staging:
        progress(0.1, "Writing the result")
        shutil.copytree(job.folder, staging, dirs_exist_ok=True)
        result = HistologyResult.load(staging)
        result.save_verdicts(merged)
        progress(0.5, "Writing the report")
        write_histology_report(result)
        progress(1, "Done")
    return merged


@handles(messages.Export)
def export(job: messages.Export, progress: Progress) -> list[str]:
    HistologyResult.load(job.folder).save_verdicts(job.verdicts)
    source, series = (job.dicom.path, job.dicom.series) if job.dicom else (None, None)
    exported = export_result(job.folder, job.out, format=job.format, source=source, series=series, progress=progress)
    return [*(f"Wrote {file}" for file in exported.files), *exported.notes]


@handles(messages.RegisterCohort)
def cohort(job: messages.RegisterCohort, progress: Progress) -> None:
    register_cohort(job.folder, job.out, method=job.method, device=job.device, progress=progress)
