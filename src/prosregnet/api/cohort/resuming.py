"""Telling whether a case's result is still the one that its files would give."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from prosregnet.errors import InputError
from prosregnet.histology.case.model import Case
from prosregnet.io.files import staged_file
from prosregnet.io.signatures import read_beside, signature_of
from prosregnet.io.workings import WORKINGS_FILE
from prosregnet.results.folder import ResultRecord, checksum, read_result_json
from prosregnet.version import __version__


@dataclass(frozen=True)
class Fingerprint:
    """`settings` covers all that a case says but its paths. `stamps` spare us reading files that nobody touched."""

    settings: str
    files: dict[str, Path]
    stamps: dict[str, str]

    @classmethod
    def of(cls, case: Case, method: str) -> Self:
        files = dict(case.named_files())
        # A result has no checksums of these, so any touch counts as a change.
        beside = [_stamp(each) for path in files.values() for each in read_beside(path)]
        stated = [__version__, method, case.model_dump(), *beside]
        settings = json.dumps(stated, default=lambda _: "path", sort_keys=True)
        return cls(_digest(settings), files, {key: _stamp(path) for key, path in files.items()})

    def save(self, state_file: Path, result: Path) -> None:
        state = {"settings": self.settings, "stamps": self.stamps, "result": _result_identity(result)}
        with staged_file(state_file) as staging:
            staging.write_text(json.dumps(state), encoding="utf-8")

    def matches(self, state_file: Path, result: Path) -> bool:
        try:
            state = json.loads(state_file.read_bytes())
            inputs = ResultRecord.read(result).inputs
            return (
                (state["settings"], state["result"]) == (self.settings, _result_identity(result))
                and all((result / name).is_file() for name in {*read_result_json(result)["files"]} - {WORKINGS_FILE})
                and all(
                    state["stamps"][key] == self.stamps[key] or checksum(path) == inputs[key].sha256
                    for key, path in self.files.items()
                )
            )
        except (InputError, OSError, ValueError, KeyError):
            return False


def _result_identity(result: Path) -> str:
    """Changes when someone registers other files, or by another method, into the same folder."""
    record = ResultRecord.read(result)
    return _digest(repr([record.method, *(each.sha256 for each in record.inputs.values())]))


def _stamp(path: Path) -> str:
    return _digest(repr(signature_of(path)))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
