"""The files below a folder, by kind."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path

from prosregnet.errors import InputError
from prosregnet.histology.case.folder import names
from prosregnet.io.volumes.sources import is_dicom
from prosregnet.results.folder import RESULT_FILE

CASE_FILE = "case.json"
_CLUTTER = re.compile(r"(?i)\..*|~\$.*|__macosx|thumbs\.db|desktop\.ini|dicomdir")
_OUTLINE_SIGNS = re.compile(rb'"geometry"|"Feature(Collection)?"|^\W*\[\s*\]\s*$|<(ASAP_)?Annotations\b|\.(geo)?json')
_HEAD_BYTES = 4096


class Kind(Enum):
    DICOM = auto()
    VOLUME = auto()
    PICTURE = auto()
    OUTLINES = auto()
    OTHER = auto()


def entries_of(folder: Path) -> list[Path]:
    """What a folder holds, but for clutter and the inner parts of slides. A registration's result holds nothing."""
    try:
        entries = sorted(entry for entry in folder.iterdir() if not _CLUTTER.fullmatch(entry.name))
    except OSError as error:
        raise InputError(f"Cannot look into {folder}: {error.strerror}. Move it, or allow reading it.") from error
    present = {entry.name.casefold() for entry in entries}
    if RESULT_FILE in present and any(name.startswith("transform") for name in present):
        return []
    parts = {name.removesuffix(".mrxs") for name in present if name.endswith(".mrxs")}
    parts |= {f"{name.removesuffix('.dzi')}_files" for name in present if name.endswith(".dzi")}
    return [entry for entry in entries if entry.name.casefold() not in parts]


def files_below(folder: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Follows links, as folders are often put together from them."""
    real = folder.resolve()
    for entry in [] if real in ancestors else entries_of(folder):
        yield from files_below(entry, (*ancestors, real)) if entry.is_dir() else [entry]


def case_file_in(folder: Path) -> Path | None:
    return next((entry for entry in entries_of(folder) if entry.name.casefold() == CASE_FILE), None)


def kind_of(file: Path) -> Kind:
    name = file.name.lower()
    if name.endswith(names.VOLUME_ENDINGS):
        return Kind.VOLUME
    if name.endswith((*names.SCANNER_ENDINGS, *names.PICTURE_ENDINGS, *names.UNREADABLE_SLIDE_ENDINGS)):
        return Kind.PICTURE
    if name.endswith(names.OUTLINE_ENDINGS):
        return Kind.OUTLINES if name.endswith((".gz", ".geojson", ".ndpa")) or _holds_outlines(file) else Kind.OTHER
    return Kind.DICOM if name.endswith(".ima") or is_dicom(file) else Kind.OTHER


def _holds_outlines(file: Path) -> bool:
    """Folders also hold JSON, XML and ZIP files of other sorts. A ZIP file begins with its first member's name."""
    if file.name.casefold() in (CASE_FILE, RESULT_FILE) or not file.is_file():
        return False
    with file.open("rb") as stream:
        sign = _OUTLINE_SIGNS.search(stream.read(_HEAD_BYTES).replace(b"\0", b""))
    return sign is not None and (file.suffix.lower() == ".zip") == sign[0].startswith(b".")
