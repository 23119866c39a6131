"""Registering, saving and exporting for the ProsRegNet module.

A case arrives with `files`: what exists only in the scene, to be written where the case says it is.
"""

import io
import shutil
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from prosregnet.api import histology as api
from prosregnet.api import suggestions
from prosregnet.api.cohort.running import register_cohort
from prosregnet.api.exports.exporting import export_result
from prosregnet.geometry.affine import resized_to_original
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.outlines import region_of
from prosregnet.histology.case import Case
from prosregnet.histology.case_file import write_case
from prosregnet.io.annotations import read_annotations, write_qupath_geojson
from prosregnet.io.class_names import class_key
from prosregnet.io.files import staged_file
from prosregnet.io.histology_result import HistologyResult
from prosregnet.io.results import staged_result
from prosregnet.io.verdicts import Verdict, Verdicts
from prosregnet.io.volumes import Volume, write_volume
from prosregnet.progress import Progress
from prosregnet.report.histology import write_histology_report
from prosregnet.report.page import REPORT_FILE

Answer = dict[str, Any]


def suggest(case: Answer, files: list[Answer], device: str, progress: Progress) -> list[Answer]:
    return [asdict(each) for each in suggestions.suggest(_on_disk(case, files), device=device, progress=progress)]


def register(case: Answer, files: list[Answer], out: str, options: Answer, progress: Progress) -> Answer:
    """Verdicts are left out: the module holds them until the result is saved."""
    result = api.register(_on_disk(case, files), out, **options, progress=progress)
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
    write_case(_on_disk(case, files), Path(path))


def save_result(folder: str, out: str, verdicts: Answer, last_saved: Answer, progress: Progress) -> Answer:
    """Copy a result to `out`. Gives the verdicts written, which keep what others have added there since."""
    record = HistologyResult.load(Path(folder)).record
    api.check_same_patient(Path(out), record.id, record.mri_checksum)
    merged = _merged(Verdicts.model_validate(verdicts), Verdicts.model_validate(last_saved), Verdicts.read(Path(out)))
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


def _merged(ours: Verdicts, last_saved: Verdicts, theirs: Verdicts) -> Verdicts:
    def note(our_note: str, saved_note: str, their_note: str) -> str:
        if their_note == saved_note or their_note in our_note:
            return our_note
        return their_note if our_note in their_note or our_note == saved_note else f"{our_note}\n{their_note}"

    sections = {}
    for name in dict.fromkeys([*ours.sections, *theirs.sections]):
        our, saved, their = ours.of(name), last_saved.of(name), theirs.of(name)
        judged = theirs.outdated().of(name) if our.verdict == saved.verdict != their.verdict else our
        sections[name] = judged.model_copy(update={"note": note(our.note, saved.note, their.note)})
    kept = {name: each for name, each in sections.items() if each != Verdict()}
    return Verdicts(note=note(ours.note, last_saved.note, theirs.note), sections=kept)


def _on_disk(case: Answer, files: list[Answer]) -> Case:
    for file in files:
        path = Path(file["path"])
        with staged_file(path) as staging:
            if "voxels" in file:
                grid = VolumeGrid(file["voxels"].shape[::-1], file["index_to_lps"])
                write_volume(Volume(file["voxels"], grid), staging)
            elif "mask" in file:
                mask = cv2.resize(file["mask"] * np.uint8(255), file["size"], interpolation=cv2.INTER_NEAREST_EXACT)
                Image.fromarray(mask).save(staging, "PNG")
            else:
                _write_edited_annotations(file, staging)
    return Case.model_validate(case)


def _write_edited_annotations(file: Answer, path: Path) -> None:
    """The classes that no one touched keep their full precision."""
    edited = {class_key(name) for name in file["edited"]}
    outlines = {
        name: each for name, each in read_annotations(file["annotations"]).items() if class_key(name) not in edited
    }
    for name, mask in file["edited"].items():
        outlines[name] = region_of(mask, resized_to_original(mask.shape[::-1], file["size"]))
    write_qupath_geojson(path, {name: shape for name, shape in outlines.items() if not shape.is_empty})
