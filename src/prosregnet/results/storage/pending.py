"""A change to a result counts once its files are whole in `PENDING_FOLDER`. Whoever comes next moves them in."""

import re
from pathlib import Path

from filelock import FileLock

from prosregnet.errors import InputError

LOCK_FILE, PARTIAL_FOLDER, PENDING_FOLDER = ".lock", ".partial", ".pending"
# Ours, those that a killed write leaves, and a file browser's.
_NO_CONTENT = re.compile(r"\.lock|\.partial|\.pending|\.[0-9a-f]{8}\..+|\.DS_Store|Thumbs\.db|desktop\.ini")


def finish_pending(folder: Path) -> None:
    pending = folder / PENDING_FOLDER
    if not pending.is_dir():
        return
    with FileLock(folder / LOCK_FILE, is_singleton=True):
        for new in sorted(pending.rglob("*"), reverse=True):
            path = folder / new.relative_to(pending)
            if new.is_dir():
                new.rmdir()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                new.replace(path)
            except PermissionError as error:
                raise InputError(f"Cannot replace {path}. Close it in the program that has it open.") from error
        if pending.is_dir():
            pending.rmdir()


def files_below(folder: Path) -> list[str]:
    files = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    return sorted(path.as_posix() for path in files if not any(map(_NO_CONTENT.fullmatch, path.parts)))
