"""Annotation files that may be zipped or gzipped, as QuPath exports them."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, cast

from prosregnet.errors import InputError

PLAIN_ENDINGS = (".geojson", ".json", ".xml", ".ndpa")


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """The file's content, unpacked as it is read. Errors do not name the file."""
    with ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(path.open("rb"))
        signature = stream.read(2)
        stream.seek(0)
        try:
            if signature == b"\x1f\x8b":
                stream = cast(IO[bytes], stack.enter_context(gzip.open(stream)))
            elif signature == b"PK":
                archive = stack.enter_context(zipfile.ZipFile(stream))
                stream = stack.enter_context(archive.open(_only_member(archive)))
            yield stream
        except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError) as error:
            raise InputError("the archive is cut short or damaged. Copy it again, or unpack it yourself.") from error


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    # macOS adds a hidden companion to each file.
    files = [each for each in archive.infolist() if not PurePosixPath(each.filename).name.startswith(".")]
    files = [each for each in files if not each.is_dir()]
    members = [each for each in files if each.filename.lower().endswith(PLAIN_ENDINGS)] if files[1:] else files
    if len(members) != 1:
        raise InputError(f"the archive holds {len(members)} annotation files. Unpack it, and give this slide's.")
    if members[0].flag_bits & 1:
        raise InputError("the archive has a password. Unpack it, and give the file inside.")
    return members[0]
