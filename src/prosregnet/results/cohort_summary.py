"""What became of each case of a cohort, and `summary.csv`."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter, ValidationError

from prosregnet.errors import InputError
from prosregnet.io.files import staged_file
from prosregnet.io.tables.spreadsheets import write_table
from prosregnet.results.histology_record import HistologyRecord
from prosregnet.results.reasons import State

SUMMARY_FILE = "summary.csv"
INDEX_FILE = "index.html"
STATE_FOLDER = ".cohort"
_OUTCOMES_FILE = f"{STATE_FOLDER}/.outcomes.json"


class Status(StrEnum):
    """In the order in which they need attention."""

    ERROR = "error"
    BAD_INPUT = "bad input"
    REVIEW = "review"
    REJECTED = "rejected"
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
    state: State | None = None
    causes: list[str] = field(default_factory=list)
    """Why it failed, in words that hold no path and no DICOM field, as `messages` may."""

    @classmethod
    def of(cls, name: str, record: HistologyRecord, reused: bool = False) -> Self:
        status = {State.NEEDS_REVIEW: Status.REVIEW, State.REJECTED: Status.REJECTED}.get(record.state, Status.OK)
        counts = len(record.sections), len(record.rejected)
        return cls(
            name, status, doubts_of(record), record.id, record.method, *counts, record.measures, reused, record.state
        )

    @property
    def failed(self) -> bool:
        return self.status in (Status.ERROR, Status.BAD_INPUT)


_OUTCOMES = TypeAdapter(list[CaseOutcome])


def doubts_of(record: HistologyRecord) -> list[str]:
    """Why a result is not fit to use, if it is not."""
    return ["Every section is rejected."] if record.state is State.REJECTED else record.review


def cohort_above(folder: Path) -> Path | None:
    """The folder of the cohort that a result belongs to."""
    return next((above for above in folder.resolve().parents if (above / STATE_FOLDER).is_dir()), None)


def save_outcomes(outcomes: Sequence[CaseOutcome], cohort: Path) -> None:
    with staged_file(cohort / _OUTCOMES_FILE) as staging:
        staging.write_bytes(_OUTCOMES.dump_json(list(outcomes)))


def read_outcomes(cohort: Path) -> list[CaseOutcome]:
    """As the last run left them, and none for a folder that no run has finished."""
    try:
        if (cohort / _OUTCOMES_FILE).exists():
            return _OUTCOMES.validate_json((cohort / _OUTCOMES_FILE).read_bytes())
        return _from_summary(cohort) if (cohort / STATE_FOLDER).is_dir() and (cohort / SUMMARY_FILE).exists() else []
    except (ValidationError, ValueError, KeyError) as error:
        raise InputError(f"The list of cases in {cohort} is damaged. Run `prosregnet cohort` again.") from error


def _from_summary(cohort: Path) -> list[CaseOutcome]:
    """A cohort of format 1 kept no other list."""
    outcomes = []
    with (cohort / SUMMARY_FILE).open(encoding="utf-8-sig", newline="") as stream:
        for row in csv.DictReader(stream):
            name = row["case"] if (cohort / row["case"]).exists() else row["case"].removeprefix("'")
            outcome = CaseOutcome(name, Status(row["status"]), [row["message"]], row["id"] or None)
            outcomes.append(outcome if outcome.failed else CaseOutcome.of(name, HistologyRecord.read(cohort / name)))
    return outcomes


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
            each.state,
        ]
        for each in outcomes
    )
    header = ["case", "id", "status", "method", "sections", "rejected_sections", *names, "message", "state"]
    write_table(path, header, rows)
