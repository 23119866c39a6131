"""Keys, choices and ids as people type them."""

from collections.abc import Sequence
from typing import Any


def lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Keys and values as a dictionary. A repeated key is refused, as either value could be the one meant."""
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries:
            raise ValueError(f'the key "{key}" is given twice')
        entries[key] = value
    return entries


def lowered_keys(value: Any) -> Any:
    return without_repeats([(lowered(key), each) for key, each in value.items()]) if isinstance(value, dict) else value


def meant_id(typed: str, ids: Sequence[str]) -> str | None:
    """The one id that was meant, whatever a person or a spreadsheet did to its letter case, spaces or leading zeros."""
    alike = [typed] if typed in ids else [name for name in ids if _loosely(name) == _loosely(typed)]
    return alike[0] if len(alike) == 1 else None


def _loosely(name: str) -> str:
    name = "".join(name.split()).removeprefix("'").casefold()
    return name.lstrip("0") or "0" if name.isdecimal() else name
