"""The lines that Slicer and its worker exchange: ASCII JSON, with arrays passed in files."""

import json
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

MARK = b"@prosregnet-message "
"""Sets messages apart from whatever libraries print."""

_ARRAY_FILE = "$npy"


def encode(message: dict[str, Any], exchange: Path) -> bytes:
    def as_json(value: object) -> object:
        if isinstance(value, np.ndarray):
            name = f"{uuid4().hex}.npy"
            np.save(exchange / name, value, allow_pickle=False)
            return {_ARRAY_FILE: name}
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, Path):
            return str(value)
        raise TypeError(f"A {type(value).__name__} cannot be sent between Slicer and the worker.")

    return MARK + json.dumps(message, default=as_json).encode() + b"\n"


def decode(line: bytes, exchange: Path) -> dict[str, Any]:
    """The message on a line that holds `MARK`. Its array files are used up."""

    def with_arrays(value: dict[str, Any]) -> object:
        if _ARRAY_FILE not in value:
            return value
        path = exchange / value[_ARRAY_FILE]
        array = np.load(path)
        path.unlink()
        return array

    message: dict[str, Any] = json.loads(line.partition(MARK)[2], object_hook=with_arrays)
    return message


def cancel_file(exchange: Path, request_id: int) -> Path:
    """The file whose presence asks the worker to abandon a request."""
    return exchange / f"cancel-{request_id}"
