"""Telling, without reading it, that an input has not been touched."""

import glob
from contextlib import suppress
from pathlib import Path

Signature = tuple[tuple[str, int, int, int], ...]

_HEADERS = (".mrxs", ".mhd", ".nhdr", ".hdr", ".vms", ".vmu")


def signature_of(*paths: Path) -> Signature:
    """Of these files, and of all below these folders."""
    files = (file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path]))
    stats = ((file.absolute(), file.stat()) for file in files if file.is_file())
    return tuple((str(file), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file, stat in stats)


def read_beside(path: Path) -> list[Path]:
    """The rest of a DICOM file's series, a MIRAX slide's data folder, or the voxels that go with a header."""
    from pydicom.misc import is_dicom

    if path.suffix.lower() in _HEADERS:
        return sorted(each for each in path.parent.glob(f"{glob.escape(path.stem)}*") if each != path)
    with suppress(OSError):  # Reading it will say what is wrong.
        if is_dicom(path):
            return sorted(each for each in path.parent.iterdir() if each != path and each.is_file() and is_dicom(each))
    return []


def whole_signature_of(path: Path) -> Signature:
    return signature_of(path, *read_beside(path))
