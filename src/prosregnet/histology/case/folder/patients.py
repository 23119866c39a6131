"""Which folders of a cohort are patients' raw folders."""

from dataclasses import dataclass, field
from pathlib import Path

import pydicom

from prosregnet.histology.case.folder.listing import Kind, entries_of, kind_of
from prosregnet.histology.case.folder.names import words_of
from prosregnet.histology.case.folder.pictures import SlideFile

_MRI, _SLIDES = "MRI", "slides"
_KINDS_OF_DATA = {
    *("mr", "mri", "dicom", "nifti", "radiology", "imaging", "t", "masks", "annotations", "outlines", "data", "raw"),
    *("slides", "sections", "histo", "histology", "path", "pathology", "histopathology", "wsi", "he", "images"),
}


@dataclass
class _Holdings:
    kinds: set[str] = field(default_factory=set)
    patients: list[Path] = field(default_factory=list)


def patient_folders(folder: Path, with_cases: set[Path]) -> list[Path]:
    """The smallest folders that hold both an MRI and slides, and those beside them that lack one of the two.

    `with_cases` are the real paths of the folders that have a case file.
    """
    return _holdings(folder, (), with_cases).patients


def _holdings(folder: Path, ancestors: tuple[Path, ...], with_cases: set[Path]) -> _Holdings:
    real = folder.resolve()
    entries = [] if real in ancestors or real in with_cases else entries_of(folder)
    below = {entry: _holdings(entry, (*ancestors, real), with_cases) for entry in entries if entry.is_dir()}
    kinds = _kinds_of([entry for entry in entries if entry not in below]).union(
        *(each.kinds for each in below.values())
    )
    named = {entry: each for entry, each in below.items() if not _is_kind_of_data(entry) or each.patients != [entry]}
    if not any(each.patients for each in named.values()):
        return _Holdings(kinds, [folder] if kinds == {_MRI, _SLIDES} else [])
    has_patients = any(each.patients == [entry] for entry, each in named.items())
    lacking = [entry for entry, each in named.items() if each.kinds and not (each.patients or _is_kind_of_data(entry))]
    return _Holdings(kinds, [patient for each in named.values() for patient in each.patients] + lacking * has_patients)


def _is_kind_of_data(folder: Path) -> bool:
    return _KINDS_OF_DATA.issuperset(words_of(folder.name))


def _kinds_of(files: list[Path]) -> set[str]:
    kinds, has_dicom = set(), False
    for file in files:
        if has_dicom and file.suffix.lower() in ("", ".dcm", ".ima"):
            continue  # One file speaks for the thousands beside it.
        kind = kind_of(file)
        if kind is Kind.DICOM:
            has_dicom = True
            kinds.add(_SLIDES if _is_dicom_slide(file) else _MRI)
        elif kind is Kind.VOLUME:
            kinds.add(_MRI)
        elif kind is Kind.PICTURE and not SlideFile(file, file.name).is_aside:
            kinds.add(_SLIDES)
    return kinds


def _is_dicom_slide(file: Path) -> bool:
    try:
        return bool(pydicom.dcmread(file, specific_tags=["Modality"], force=True).get("Modality") == "SM")
    except Exception:  # pydicom raises a dozen types for a damaged file, which its patient's case will report.
        return False
