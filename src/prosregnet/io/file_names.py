"""File names from users' text."""

import re
from collections.abc import Iterable
from itertools import count
from pathlib import Path

_DEVICE_NAMES = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


def safe_stem(name: str) -> str:
    """`name`, changed only as far as needed to name a file inside a folder on every system."""
    stem = re.sub(r"[^\w .()+#,=-]", "_", name)[:60].strip(" .")
    return f"_{stem}" if not stem or _DEVICE_NAMES.fullmatch(stem) else stem


def distinct_stems(names: Iterable[str]) -> dict[str, str]:
    """A safe stem for each name, distinct even on disks that ignore letter case. Earlier names have first choice."""
    stems: dict[str, str] = {}
    taken: set[str] = set()
    for name in names:
        stem, number = safe_stem(name), 1
        while stem.casefold() in taken:
            number += 1
            stem = f"{safe_stem(name)}-{number}"
        taken.add(stem.casefold())
        stems[name] = stem
    return stems


def unused_path(wanted: Path) -> Path:
    """`wanted`, or if that exists, the first of `wanted-2`, `wanted-3`… that does not."""
    paths = (wanted.with_name(f"{wanted.name}-{number}") if number > 1 else wanted for number in count(1))
    return next(path for path in paths if not path.exists())
