"""What became of each case of a cohort, and `summary.csv`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from prosregnet.io.tables.spreadsheets import write_table

SUMMARY_FILE = "summary.csv"
INDEX_FILE = "index.html"


class Status(StrEnum):
    """In the order in which they need attention."""

    ERROR = "error"
    BAD_INPUT = "bad input"
    REVIEW = "review"
    OK = "ok"


@dataclass(frozen=True)
class CaseOutcome:
    """`name` is the case's result folder below the cohort's. `messages` say why it failed or needs review."""

    name: str
    status: Status
    messages: list[str]
    id: str | None = None
    method: str | None = None
    sections: int | None = None
    rejected_sections: int | None = None
    measures: dict[str, float] = field(default_factory=dict)
    reused: bool = False

    @property
    def failed(self) -> bool:
        return self.status in (Status.ERROR, Status.BAD_INPUT)


def measure_names(outcomes: Sequence[CaseOutcome]) -> list[str]:
    return list(dict.fromkeys(name for outcome in outcomes for name in outcome.measures))


def write_summary(outcomes: Sequence[CaseOutcome], path: Path) -> None:
    """A row for each case. A measure that a case's labels do not allow is blank."""
    names = measure_names(outcomes)
    rows = (
        [
            *(each.name, each.id, each.status, each.method, each.sections, each.rejected_sections),
            *map(each.measures.get, names),
            " | ".join(" ".join(message.split()) for message in each.messages),
        ]
        for each in outcomes
    )
    write_table(path, ["case", "id", "status", "method", "sections", "rejected_sections", *names, "message"], rows)
