"""Single output files that appear whole or not at all."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prosregnet.errors import InputError


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder that is removed after the block.

    On Windows, files that are moved out of a `TemporaryDirectory` stay private to their owner.
    """
    folder = parent / f".{uuid.uuid4().hex[:8]}.scratch"
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield a path with the same ending to write to, which takes the place of `path` once the block completes."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of the file to write.")
    staging = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        staging.touch()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another folder.") from error
    try:
        yield staging
        try:
            staging.replace(path)
        except PermissionError as error:
            raise InputError(f"Cannot replace {path}. Close it in the program that has it open.") from error
    finally:
        staging.unlink(missing_ok=True)
