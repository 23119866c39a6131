"""What every result folder shares: `result.json`, and the checksums of its inputs."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, computed_field

from prosregnet.errors import InputError
from prosregnet.io.files import staged_file
from prosregnet.io.signatures import signature_of
from prosregnet.io.workings import Stored
from prosregnet.results.reasons import Reason, State, state_of
from prosregnet.results.storage.migrations import FORMAT, migrated
from prosregnet.results.storage.pending import finish_pending
from prosregnet.version import __version__

RESULT_FILE = "result.json"
VERDICTS_FILE = "verdicts.json"
_ALWAYS_READ_BYTES = 50_000_000
_CHECKSUMS = Stored[str]("checksum", str.encode, bytes.decode)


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
    device: str | None = None
    """Where its networks ran."""
    measures: dict[str, float] = {}
    timings_s: dict[str, float] = {}
    reasons: list[Reason] = []
    """Those that are still open."""
    files: list[str] = []
    """Lets a later run tell this result's files from a user's."""
    written: dict[str, str] = {}
    """The checksums of those that people go on to edit."""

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
    finish_pending(folder)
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
    signature = signature_of(path)
    is_large = sum(size for _, size, _, _ in signature) > _ALWAYS_READ_BYTES
    sha256 = _CHECKSUMS.once((path.is_dir(), signature), lambda: checksum(path)) if is_large else checksum(path)
    return InputFile(path=str(path.resolve()), sha256=sha256)


def check_nothing_is_lost(folder: Path, outputs: Iterable[Path]) -> None:
    """Refuse to write over a file of the result in `folder`, or over one of its inputs."""
    record = ResultRecord.read(folder)
    own = [folder / name for name in (RESULT_FILE, *record.files)]
    precious = {path.resolve() for path in (*own, *(Path(each.path) for each in record.inputs.values()))}
    for file in outputs:
        if file.exists() and not precious.isdisjoint([file.resolve(), *file.resolve().parents]):
            raise InputError(f"{file} belongs to this result or its inputs. Choose another name.")
