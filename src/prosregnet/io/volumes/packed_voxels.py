"""Checking the compressed voxels of a NRRD or MetaImage. ITK ignores their checksum, and reads damage as voxels."""

import re
from pathlib import Path

from isal import isal_zlib

_MHA_PACKED = re.compile(rb"^CompressedData\s*=\s*True", re.MULTILINE | re.IGNORECASE)
_MHA_PLACE = re.compile(rb"^ElementDataFile\s*=\s*(.*?)\r?\n", re.MULTILINE)
_NRRD_PACKED = re.compile(rb"^encoding: *(gz|gzip)\r?$", re.MULTILINE | re.IGNORECASE)
_NRRD_PLACE = re.compile(rb"^data ?file: *(.*?)\r?$|\n\r?\n", re.MULTILINE | re.IGNORECASE)
_CHUNK = 2**20


def is_damaged(path: Path) -> bool:
    """Voxels that are spread over several files, or that follow skipped bytes, are not checked."""
    with path.open("rb") as file:
        start = file.read(_CHUNK)
    packed, place = (_NRRD_PACKED, _NRRD_PLACE) if start.startswith(b"NRRD") else (_MHA_PACKED, _MHA_PLACE)
    if not (packed.search(start) and (found := place.search(start))):
        return False
    name = (found[1] or b"LOCAL").decode(errors="replace")
    file_of_voxels, offset = (path, found.end()) if name.upper() == "LOCAL" else (path.parent / name, 0)
    return file_of_voxels.is_file() and not _unpacks(file_of_voxels, offset)


def _unpacks(path: Path, offset: int) -> bool:
    with path.open("rb") as file:
        file.seek(offset)
        chunk = file.read(_CHUNK)
        if not (window_bits := {b"\x1f": 31, b"\x78": 15}.get(chunk[:1])):  # Gzip or zlib.
            return True
        unpacker = isal_zlib.decompressobj(window_bits)
        try:
            while chunk and not unpacker.eof:
                unpacker.decompress(chunk, 16 * _CHUNK)
                chunk = unpacker.unconsumed_tail or file.read(_CHUNK)
            unpacker.flush()
        except isal_zlib.error:  # type: ignore[misc]
            return False
        return bool(unpacker.eof)
