"""Finding a registered slide again."""

import glob
from collections.abc import Sequence
from functools import cache
from itertools import chain
from pathlib import Path, PureWindowsPath

from prosregnet.results.folder import InputFile, checksum


def find_slide(registered: InputFile, places: Sequence[Path]) -> Path | None:
    """The very file that was registered, if it is at or below one of `places`.

    Many patients have an `s01.svs`, and another's would look plausible.
    """
    # The result may come from another system; a Windows path splits at both kinds of separator.
    name = PureWindowsPath(registered.path).name
    itself = (place for place in places if place.is_file() or place.name == name)
    for path in chain(itself, *(place.rglob(glob.escape(name)) for place in places)):
        if path.exists() and _checksum(path, path.stat().st_mtime_ns) == registered.sha256:
            return path
    return None


@cache
def _checksum(path: Path, modified_ns: int) -> str:
    """A scanner's slide takes seconds to hash, so once must do until it is modified."""
    return checksum(path)
