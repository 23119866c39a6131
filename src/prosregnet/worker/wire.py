"""How Slicer and its worker talk. Each line names a pickled message in a folder that is private to the two."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar
from uuid import uuid4

MARK = b"@prosregnet-message "
"""Sets messages apart from whatever libraries print."""

Answer = TypeVar("Answer")


class Job(Generic[Answer]):
    """A request of `messages/`."""


@dataclass(frozen=True)
class Order:
    id: int
    job: Job[Any]


@dataclass(frozen=True)
class Ready:
    pid: int
    """Slicer starts a launcher that passes no signals on, so it must learn the interpreter's own id."""


@dataclass(frozen=True)
class Progressed:
    fraction: float
    message: str


@dataclass(frozen=True)
class Done:
    answer: object


@dataclass(frozen=True)
class Failed:
    message: str


Message = Order | Ready | Progressed | Done | Failed


def encode(message: Message, exchange: Path) -> bytes:
    name = uuid4().hex
    (exchange / name).write_bytes(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    return MARK + name.encode() + b"\n"


def decode(line: bytes, exchange: Path) -> Message:
    """The message on a line that holds `MARK`. Its file is used up."""
    path = exchange / line.partition(MARK)[2].strip().decode()
    message: Message = pickle.loads(path.read_bytes())
    path.unlink()
    return message


def cancel_file(exchange: Path, order_id: int) -> Path:
    """The file whose presence asks the worker to abandon an order."""
    return exchange / f"cancel-{order_id}"
