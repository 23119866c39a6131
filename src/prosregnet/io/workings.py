"""What a registration worked out on its way, so that the next one redoes only what has changed.

Each piece is kept under a digest of all that it depends on, so it can never be taken for another section's.
"""

import hashlib
import json
import os
import zipfile
from collections import ChainMap, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.io.signatures import signature_of
from prosregnet.version import __version__

WORKINGS_FILE = "workings.zip"

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_current: ContextVar["Workings"] = ContextVar("workings")
_recent: deque[dict[str, bytes]] = deque(maxlen=2)
"""For Slicer, which writes each result into a new folder."""


@dataclass(frozen=True)
class Stored(Generic[Outcome]):
    """How one kind of piece is kept. Never by pickling, since a result folder may come from anyone."""

    kind: str
    to_bytes: Callable[[Outcome], bytes]
    from_bytes: Callable[[bytes], Outcome]

    def once(self, key: object, work: Callable[[], Outcome]) -> Outcome:
        return self.once_each([key], lambda each: each, lambda _: [work()])[0]

    def once_each(
        self, items: Sequence[Item], key_of: Callable[[Item], object], work: Callable[[list[Item]], Sequence[Outcome]]
    ) -> list[Outcome]:
        """`work` gets the items that are new. Outside `with_workings` all are. Keys are plain values."""
        if (workings := _current.get(None)) is None:
            return list(work(list(items)))
        names = [f"{self.kind}/{digest_of(json.dumps(key_of(each)).encode())}" for each in items]
        known = {name: workings.known[name] for name in names if name in workings.known}
        outcomes = {name: self.from_bytes(each) for name, each in known.items()}
        if new := {name: item for name, item in zip(names, items, strict=True) if name not in known}:
            outcomes |= zip(new, work(list(new.values())), strict=True)
        workings.used |= known | {name: self.to_bytes(outcomes[name]) for name in new}
        return [outcomes[name] for name in names]


class Workings:
    def __init__(self, earlier: dict[str, bytes]) -> None:
        self.used: dict[str, bytes] = {}
        self.known = ChainMap(self.used, earlier, *_recent)

    def save(self, folder: Path) -> None:
        """Only what this case used, and so nothing of another patient's."""
        with zipfile.ZipFile(folder / WORKINGS_FILE, "w") as archive:
            archive.comment = _installation()
            for name, content in sorted(self.used.items()):
                archive.writestr(name, content)


@contextmanager
def with_workings(result: Path | None = None) -> Iterator[Workings]:
    """Meanwhile, nothing is worked out again that `result` holds, or that this process has lately worked out."""
    workings = Workings(_saved_in(result) if result else {})
    token = _current.set(workings)
    try:
        yield workings
    finally:
        _current.reset(token)
        _recent.append(workings.used)


def digest_of(*parts: bytes | Array) -> str:
    digest = hashlib.sha256()
    for part in map(np.ascontiguousarray, parts):
        digest.update(repr((part.shape, part.dtype)).encode())
        digest.update(part.data)
    return digest.hexdigest()


def _saved_in(result: Path) -> dict[str, bytes]:
    # Whatever is wrong with the file, all can be worked out again.
    with suppress(Exception), zipfile.ZipFile(result / WORKINGS_FILE) as archive:
        if archive.comment == _installation():
            return {name: archive.read(name) for name in archive.namelist()}
    return {}


@cache
def _installation() -> bytes:
    """Changes with any of the package's code or weights, whether or not its version does."""
    walked = (each for each in os.walk(Path(__file__).parents[1]) if not each[0].endswith("__pycache__"))
    files = sorted(Path(folder, name) for folder, _, names in walked for name in names)
    return digest_of(repr((__version__, signature_of(*files))).encode()).encode()
