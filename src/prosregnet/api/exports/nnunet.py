"""A training set in the raw format of nnU-Net v2."""

import hashlib
import json
import re
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np

from prosregnet.api.cohort.results import Cohort
from prosregnet.api.exports.exported import Exported
from prosregnet.errors import InputError
from prosregnet.findings.cuts import block_of
from prosregnet.findings.foci import find_foci
from prosregnet.geometry.affine import Array
from prosregnet.io.class_names import class_key
from prosregnet.io.files import scratch_folder
from prosregnet.io.tables.spreadsheets import write_table
from prosregnet.io.volumes.volume import Volume, write_volume
from prosregnet.progress import Progress, silent
from prosregnet.results.histology import HistologyResult
from prosregnet.results.histology_record import HistologyRecord
from prosregnet.results.reasons import State
from prosregnet.results.showing.stamp import stamp_of

# nnU-Net wants consecutive values, with `ignore` the highest.
_UNGRADED, _IGNORE = 6, 7
LABELS = {
    "background": 0,
    **{f"grade_group_{n}": n for n in range(1, 6)},
    "ungraded_cancer": _UNGRADED,
    "ignore": _IGNORE,
}
_ENDING, _DESCRIPTION, _OURS = ".nii.gz", "dataset.json", "prosregnet_cases"
_DOUBTS = {State.NEEDS_REVIEW: "needs review", State.NOT_VERIFIED: "is not verified"}
_FOLDERS = ("imagesTr", "labelsTr")


def export_nnunet(cohort: Cohort, out: Path, include_flagged: bool, progress: Progress) -> Exported:
    records, notes, known = [], [], set()
    for result in cohort.results(silent):
        known.add(_pseudonym(result.record))
        if cause := _why_left_out(result, include_flagged):
            notes.append(f"{result.record.id} is left out: {cause}")
        else:
            records.append(result.record)
            notes += [f"{result.record.id} is taken, but needs review: {reason}" for reason in result.record.review]
            if result.record.state is State.NOT_VERIFIED:
                notes.append(f"{result.record.id} is taken, but is not verified.")
    if not records:
        raise InputError("No case is fit to train on.", *notes)
    _check_replaceable(out, known)
    # Every case must have every channel.
    offered = [{class_key(name) for name in record.mri_series} for record in records]
    series = sorted(set.intersection(*offered))
    notes += [f"The series {name} is left out, as not every case has it." for name in set.union(*offered) - {*series}]
    if not re.fullmatch(r"Dataset\d{3}_.+", out.name):
        notes.append(f"nnU-Net finds a data set by a name such as Dataset101_Prostate. Rename {out} in nnUNet_raw.")

    out.mkdir(parents=True, exist_ok=True)
    with scratch_folder(out) as staging:
        taken = Cohort({each.id: cohort.folders[each.id] for each in records}, [])
        stamps = {_pseudonym(result.record): _write_case(result, series, staging) for result in taken.results(progress)}
        description = {
            "channel_names": {str(number): name.upper() for number, name in enumerate(["t2", *series])},
            "labels": LABELS,
            "numTraining": len(stamps),
            "file_ending": _ENDING,
            _OURS: stamps,
        }
        (staging / _DESCRIPTION).write_text(json.dumps(description, indent=1), encoding="utf-8")
        for name in (*_FOLDERS, _DESCRIPTION):
            shutil.rmtree(out / name, ignore_errors=True)
            (staging / name).replace(out / name)
    key = out.resolve().with_name(f"{out.resolve().name}.key.csv")
    write_table(key, ["pseudonym", "case"], [[_pseudonym(record), record.id] for record in records])
    notes.append(f"{key} links the pseudonyms to the cases. Do not hand it on with the data set.")
    return Exported([out / _DESCRIPTION, key], notes)


def graded_labels(result: HistologyResult) -> Array:
    """Each focus by its grade group, other assessed tissue as background, and all else as `ignore`."""
    grid = result.t2.grid
    labels = np.where(result.label_mask("sampled"), 0, _IGNORE).astype(np.uint8)
    for focus in sorted(find_foci(result), key=lambda each: each.grade.group or 0):
        for slab in focus.slabs:
            raster = slab.level.raster(grid)
            pixels = raster.mask_of(slab.region) * np.uint8(focus.grade.group or _UNGRADED)
            block_of(result, slab.level).paint(labels, grid, pixels, raster)
    return labels


def _write_case(result: HistologyResult, series: list[str], folder: Path) -> dict[str, object]:
    name, grid = _pseudonym(result.record), result.t2.grid
    images, labels = (folder / each for each in _FOLDERS)
    for each in (images, labels):
        each.mkdir(exist_ok=True)
    volumes = {class_key(key): volume for key, volume in result.series.items()}
    for number, volume in enumerate([result.t2, *(volumes[key] for key in series)]):
        write_volume(Volume(np.nan_to_num(volume.array), grid), images / f"{name}_{number:04d}{_ENDING}")
    write_volume(Volume(graded_labels(result), grid), labels / f"{name}{_ENDING}")
    # A section's id is often a laboratory's accession number, so reasons go by their codes.
    stamp = stamp_of(result)
    codes = sorted({reason.code for reason in result.record.reasons})
    return {"state": stamp.state, "review": codes, "side_confirmed": stamp.side_confirmed}


def _why_left_out(result: HistologyResult, include_flagged: bool) -> str | None:
    if not result.kept_sections:
        return "every section is rejected."
    if not result.assessed_sections:
        return "no section that is kept was assessed for cancer."
    if (doubt := _DOUBTS.get(result.record.state)) and not include_flagged:
        return f"it {doubt}. Accept its sections, or give --include-flagged."
    return None


def _pseudonym(record: HistologyRecord) -> str:
    """The same at every export, and not to be guessed from the id."""
    return f"case_{hashlib.sha256(f'{record.id} {record.mri_checksum}'.encode()).hexdigest()[:10]}"


def _check_replaceable(out: Path, known: set[str]) -> None:
    if out.is_file():
        raise InputError(f"{out} is a file. Choose a folder for the data set.")
    if any((out / name).exists() for name in (*_FOLDERS, _DESCRIPTION)):
        with suppress(OSError, ValueError, LookupError, TypeError):
            files = (path.name for name in _FOLDERS for path in (out / name).glob("[!.]*"))
            cases = {
                *json.loads((out / _DESCRIPTION).read_bytes())[_OURS],
                *(name[: len(min(known))] for name in files),
            }
            if cases <= known:
                return
        raise InputError(f"{out} holds a data set with other cases. Choose a new folder, or export all at once.")
