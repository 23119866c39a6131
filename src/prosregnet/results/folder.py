"""What every result folder shares: `result.json`, and appearing whole or not at all."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, computed_field

from prosregnet.errors import InputError
from prosregnet.io.files import staged_file
from prosregnet.results.migrations import FORMAT, migrated
from prosregnet.results.reasons import Reason, State, state_of
from prosregnet.version import __version__

RESULT_FILE = "result.json"
VERDICTS_FILE = "verdicts.json"
# Written into a result after it is made, by us or by a file browser.
_LATER_FILES = {RESULT_FILE, VERDICTS_FILE, "report.html"}
_BROWSER_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}


class InputFile(BaseModel):
    path: str
    sha256: str


class ResultRecord(BaseModel):
    """The keys of `result.json` that all jobs write. Each job adds its own in a subclass."""

    format: int = FORMAT
    kind: str
    version: str = __version__
    inputs: dict[str, InputFile]
    method: str
    model: str | None = None
    measures: dict[str, float] = {}
    timings_s: dict[str, float] = {}
    reasons: list[Reason] = []
    """Those that are still open."""
    files: list[str] = []
    """Lets a later run tell this result's files from a user's."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def review(self) -> list[str]:
        return [str(reason) for reason in self.reasons]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def state(self) -> State:
        return state_of(self.reasons, **self._judged())

    def _judged(self) -> dict[str, int]:
        return {}

    def write(self, folder: Path) -> None:
        with staged_file(folder / RESULT_FILE) as staging:
            staging.write_text(self.model_dump_json(indent=1), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls.model_validate(migrated(read_result_json(folder), folder))
        except (ValueError, KeyError, TypeError, OSError) as error:
            raise InputError(f"{folder} holds another kind of result, or a damaged one. Check the folder.") from error


def read_result_json(folder: Path) -> dict[str, Any]:
    path = folder / RESULT_FILE
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        newer = record["format"] > FORMAT
    except OSError as error:
        raise InputError(f"{folder} has no {RESULT_FILE}. Give a folder that ProsRegNet wrote.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or is not ProsRegNet's. Register again.") from error
    if newer:
        raise InputError(f"{path} has format {record['format']}, from a later ProsRegNet. Update to open it.")
    return record


def checksum(path: Path) -> str:
    """SHA-256 of a file, or of the files below a folder whatever their names."""
    if path.is_dir():
        parts = sorted(checksum(file) for file in path.rglob("*") if file.is_file())
        return hashlib.sha256("".join(parts).encode()).hexdigest()
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def describe_input(path: Path) -> InputFile:
    return InputFile(path=str(path.resolve()), sha256=checksum(path))


def check_replaceable(out: Path) -> None:
    """Refuse an output path unless it is new, empty, or holds an earlier result and nothing else."""
    _check_place(out.resolve())
    if not out.exists():
        return
    if not out.is_dir():
        raise InputError(f"{out} is a file. Choose a folder for the result.")
    foreign = set(_files_below(out))
    with suppress(InputError, KeyError):  # If it is no result, all of it is someone else's.
        foreign -= {*read_result_json(out)["files"], *_LATER_FILES}
    if foreign:
        raise InputError(
            f"{out} holds files that are not part of a result, such as {min(foreign)}. "
            "Move them, or choose a new or empty folder."
        )


def check_nothing_is_lost(folder: Path, outputs: Iterable[Path]) -> None:
    """Refuse to write over a file of the result in `folder`, or over one of its inputs."""
    record = ResultRecord.read(folder)
    own = [folder / name for name in (RESULT_FILE, *record.files)]
    precious = {path.resolve() for path in (*own, *(Path(each.path) for each in record.inputs.values()))}
    for file in outputs:
        if file.exists() and not precious.isdisjoint([file.resolve(), *file.resolve().parents]):
            raise InputError(f"{file} belongs to this result or its inputs. Choose another name.")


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


@contextmanager
def staged_result(out: Path) -> Iterator[Path]:
    """Yield an empty folder to write a result into, which takes the place of `out` once the block completes."""
    out = out.resolve()
    check_replaceable(out)
    tag = uuid.uuid4().hex[:8]
    staging, earlier = (out.with_name(f".{out.name}.{tag}.{state}") for state in ("partial", "earlier"))
    try:
        staging.mkdir(parents=True)
    except OSError as error:
        raise InputError(f"Cannot write beside {out}: {error.strerror}. Choose another folder.") from error
    try:
        yield staging
        record = read_result_json(staging) | {"files": _files_below(staging)}
        (staging / RESULT_FILE).write_text(json.dumps(record, indent=1, ensure_ascii=False), encoding="utf-8")
        check_replaceable(out)
        if (out / VERDICTS_FILE).exists() and not (staging / VERDICTS_FILE).exists():
            raise InputError(f"{out} holds a histology result, whose verdicts would be lost. Choose another folder.")
        if out.exists():
            out.rename(earlier)
        staging.rename(out)
    finally:
        if earlier.exists() and not out.exists():
            earlier.rename(out)
        for leftover in (staging, earlier):
            shutil.rmtree(leftover, ignore_errors=True)


def _files_below(folder: Path) -> list[str]:
    files = (path for path in folder.rglob("*") if not path.is_dir() and path.name not in _BROWSER_FILES)
    return sorted(path.relative_to(folder).as_posix() for path in files)
