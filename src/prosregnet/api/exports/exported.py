"""What an export gives back."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Exported:
    """`notes` say what the files leave out, and what about the result is still in doubt."""

    files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Of a cohort's cases that could not be written. They stop no other."""
