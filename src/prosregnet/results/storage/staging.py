"""Making and changing a result folder whole or not at all."""

import json
import os
import shutil
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from glob import escape
from pathlib import Path

from filelock import FileLock

from prosregnet.errors import InputError
from prosregnet.results.folder import RESULT_FILE, VERDICTS_FILE, read_result_json
from prosregnet.results.storage.edits import check_no_edit_is_lost, editable_files
from prosregnet.results.storage.pending import LOCK_FILE, PARTIAL_FOLDER, PENDING_FOLDER, files_below, finish_pending

# Written into a result after it is made.
_LATER_FILES = {RESULT_FILE, VERDICTS_FILE, "report.html", "findings.json"}


def check_replaceable(out: Path, inputs: Collection[Path] = ()) -> None:
    """Refuse an output path unless it is new, empty, or holds an earlier result and nothing else.

    A file of that result may have been edited only if it is among the new one's `inputs`.
    """
    _check_place(out.resolve())
    if not out.exists():
        # A run that was killed between its two renames left the earlier result, with its verdicts, under this name.
        for earlier in list(out.parent.glob(f".{escape(out.name)}.{'?' * 8}.earlier"))[:1]:
            earlier.rename(out)
        return
    if not out.is_dir():
        raise InputError(f"{out} is a file. Choose a folder for the result.")
    foreign = set(files_below(out))
    with suppress(InputError, KeyError):  # If it is no result, all of it is someone else's.
        foreign -= {*read_result_json(out)["files"], *_LATER_FILES}
    if foreign:
        raise InputError(
            f"{out} holds files that are not part of a result, such as {min(foreign)}. "
            "Move them, or choose a new or empty folder."
        )
    check_no_edit_is_lost(out, inputs)


@contextmanager
def staged_result(
    out: Path, take_verdicts: Callable[[], object] | None = None, inputs: Collection[Path] = ()
) -> Iterator[Path]:
    """Yield an empty folder to write a result into, which takes the place of `out` once the block completes.

    `take_verdicts` is called whenever someone has saved verdicts in `out` meanwhile, to bring them over.
    """
    out = out.resolve()
    check_replaceable(out, inputs)
    tag = uuid.uuid4().hex[:8]
    staging, earlier = (out.with_name(f".{out.name}.{tag}.{state}") for state in ("partial", "earlier"))
    try:
        staging.mkdir(parents=True)
    except OSError as error:
        raise InputError(f"Cannot write beside {out}: {error.strerror}. Choose another folder.") from error
    try:
        seen = _verdict_bytes(out)
        yield staging
        while True:
            record = read_result_json(staging) | {"files": files_below(staging)}
            record["written"] = editable_files(staging, out, inputs)
            (staging / RESULT_FILE).write_text(json.dumps(record, indent=1, ensure_ascii=False), encoding="utf-8")
            check_replaceable(out, inputs)
            if (out / VERDICTS_FILE).exists() and not (staging / VERDICTS_FILE).exists():
                raise InputError(
                    f"{out} holds a histology result, whose verdicts would be lost. Choose another folder."
                )
            _set_aside(out, earlier, staging)
            # Only now can nobody add to them.
            if (latest := _verdict_bytes(earlier)) == seen:
                break
            earlier.rename(out)
            if take_verdicts is None:
                raise InputError(f"Someone saved verdicts in {out} meanwhile. Try again, and they will be kept.")
            seen = latest
            take_verdicts()
        staging.rename(out)
    finally:
        if earlier.exists() and not out.exists():
            earlier.rename(out)
        for leftover in (staging, earlier):
            shutil.rmtree(leftover, ignore_errors=True)


@contextmanager
def staged_update(folder: Path) -> Iterator[Path]:
    """Yield an empty folder for new versions of a result's files. All take effect or none, one writer at a time."""
    partial = folder / PARTIAL_FOLDER
    with FileLock(folder / LOCK_FILE, is_singleton=True):
        finish_pending(folder)
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        try:
            yield partial
            partial.rename(folder / PENDING_FOLDER)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        finish_pending(folder)


def _check_place(out: Path) -> None:
    """A result is made beside `out`, and then takes its place."""
    if os.path.ismount(out) or Path.cwd().is_relative_to(out):
        raise InputError(
            f"{out} is the working folder or a drive, which a result cannot take the place of. "
            "Name a folder inside it, or run the command from outside."
        )
    above = next(folder for folder in out.parents if folder.exists())
    if not above.is_dir() or not os.access(above, os.W_OK):
        raise InputError(f"{out} cannot be made, as {above} is not a folder that you may write in. Choose another.")


def _set_aside(out: Path, earlier: Path, staging: Path) -> None:
    try:
        if out.exists():
            out.rename(earlier)
    except PermissionError as error:  # Windows keeps a folder in place while a file of it is open.
        kept = staging.rename(out.with_name(staging.name.removeprefix(".").removesuffix(".partial")))
        raise InputError(f"{out} is open in another program, and is unchanged. The new result is in {kept}.") from error


def _verdict_bytes(folder: Path) -> bytes | None:
    finish_pending(folder)
    return (folder / VERDICTS_FILE).read_bytes() if (folder / VERDICTS_FILE).exists() else None
