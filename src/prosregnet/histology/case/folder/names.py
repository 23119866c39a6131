"""What the names of files, folders and series say."""

import re
import unicodedata
from pathlib import PurePath

Words = tuple[str, ...]

VOLUME_ENDINGS = (".seg.nrrd", ".nii.gz", ".nii", ".nrrd", ".nhdr", ".mha", ".mhd")
SCANNER_ENDINGS = (".ome.tiff", ".ome.tif", ".svs", ".ndpi", ".mrxs", ".scn", ".bif", ".czi", ".vms", ".vmu", ".qptiff")
PICTURE_ENDINGS = (".tiff", ".tif", ".btf", ".png", ".jpg", ".jpeg", ".bmp", ".webp", ".jp2")
UNREADABLE_SLIDE_ENDINGS = (".isyntax", ".i2syntax", ".vsi", ".kfb", ".sdpc", ".lif")
OUTLINE_ENDINGS = (".geojson.gz", ".geojson.zip", ".json.gz", ".geojson", ".json", ".xml", ".ndpa", ".zip")
_ENDINGS = (*VOLUME_ENDINGS, *SCANNER_ENDINGS, *PICTURE_ENDINGS, *OUTLINE_ENDINGS, ".dcm")

_TIMESTAMP = re.compile(r"(?:19|20)\d\d[-_.]\d\d[-_.]\d\d(?:[ _tT-]+\d\d[-_.:]\d\d(?:[-_.:]\d\d)?)?")
_PATIENT = re.compile(r"\b(?:p|pt|pat|patient|case|sub|subj|subject|mrn) (\d+)\b")
_STUDY_CODE = re.compile(r"(?i)(?<![a-z])(?!img|image|scan|series|mask|label)([a-z]{2,})[-_ ]?(\d{3,6})(?!\d)")
_ACCESSION = re.compile(r"(?i)(?<![a-z\d])[a-z]{1,3}-?(?:20)?([1-3]\d)-(\d{4,}|[1-9]\d\d)")
_STAINS_LIKE_PATIENTS = ("16", "40", "53", "63", "504")


def stem_of(path: PurePath) -> str:
    """The name without its endings, of which `slide.ndpi.ndpa` has two."""
    name = path.name
    while ending := next((each for each in _ENDINGS if name.lower().endswith(each)), None):
        name = name[: -len(ending)]
    return name


def words_of(name: str) -> Words:
    """Runs of letters and of digits, in lower case and without leading zeros: `Slice03_H&E` gives slice, 3, he."""
    name = _TIMESTAMP.sub(" ", unicodedata.normalize("NFC", name))
    name = re.sub(r"(?i)(?<![a-z])h ?(?:&|\+|-|_|and|n) ?e(?![a-z])", " he ", name)
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return tuple(str(int(word)) if word.isdecimal() else word for word in re.findall(r"[^\W\d_]+|\d+", name))


def says(pattern: str, *names: str) -> bool:
    """Whether any of the names holds the pattern as whole words."""
    return any(re.search(rf"\b(?:{pattern})\b", " ".join(words_of(name))) for name in names)


def names_along(path: PurePath) -> list[str]:
    """A relative path's stem, then its folders from the nearest outwards."""
    return [stem_of(path), *reversed(path.parent.parts)]


def study_codes(path: PurePath) -> dict[str, int]:
    """The numbers in a relative path that may be a study's for its patient, as in `TCIA-0004`, by their letters."""
    return {letters.casefold(): int(number) for letters, number in _STUDY_CODE.findall(_TIMESTAMP.sub(" ", str(path)))}


def accession_numbers(name: str) -> set[tuple[int, int]]:
    """The laboratory's year and serial number for a specimen, as in `S21-1234`."""
    return {(int(year), int(serial)) for year, serial in _ACCESSION.findall(_TIMESTAMP.sub(" ", name))}


def patient_numbers(path: PurePath) -> set[str]:
    """The numbers in a relative path that follow a word such as `patient`."""
    found = _PATIENT.finditer(" ".join(word for name in names_along(path) for word in words_of(name)))
    return {each[1] for each in found if not (each[0].startswith("p ") and each[1] in _STAINS_LIKE_PATIENTS)}
