"""Whose exports a folder holds, so that two patients' files are never mixed."""

import csv
import json
from contextlib import suppress
from pathlib import Path

import pydicom
import tifffile

from prosregnet.errors import InputError
from prosregnet.io.tables.spreadsheets import as_cell
from prosregnet.results.histology_record import HistologyRecord

_UNSTAMPED = (OSError, ValueError, LookupError, TypeError, AttributeError, pydicom.errors.InvalidDicomError)


def check_holds_no_other_case(folder: Path, record: HistologyRecord) -> None:
    """Only files under the names that we give are looked at."""
    for path in folder.iterdir() if folder.is_dir() else ():
        with suppress(*_UNSTAMPED):
            if _is_of_another_case(path, record):
                raise InputError(
                    f"{folder} holds {path.name}, an export of another case. Give each patient a folder, "
                    "or export the whole cohort, which does so."
                )


def _is_of_another_case(path: Path, record: HistologyRecord) -> bool:
    if path.name == "foci.csv":
        with path.open(encoding="utf-8-sig", newline="") as stream:
            return any(row["case"] != as_cell(record.id) for row in csv.DictReader(stream))
    if path.name == "labels.dcm":
        stamp = json.loads(pydicom.dcmread(path, specific_tags=["ImageComments"]).ImageComments)
    elif path.name.endswith(".from-mri.geojson"):
        stamp = json.loads(json.loads(path.read_bytes())["metadata"]["prosregnet"])
    elif path.name.endswith(".on-mri.ome.tif"):
        with tifffile.TiffFile(path) as tiff:
            stamp = json.loads(tifffile.xml2dict(str(tiff.ome_metadata))["OME"]["Image"]["Description"])
    else:
        return False
    return bool((stamp["case"], stamp["mri_checksum"]) != (record.id, record.mri_checksum))
