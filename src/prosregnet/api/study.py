"""Pooling a cohort's findings into a study."""

from dataclasses import dataclass
from pathlib import Path

from prosregnet.api.cohort.results import Cohort
from prosregnet.errors import InputError
from prosregnet.findings.columns import write_rows
from prosregnet.findings.statistics import Proportion, proportions
from prosregnet.findings.study import FAILED, Row, StudyCase
from prosregnet.progress import Progress, portion, silent
from prosregnet.report.page import REPORT_FILE
from prosregnet.report.study import write_study_page
from prosregnet.results.folder import RESULT_FILE
from prosregnet.results.histology import HistologyResult

_FIRST_COLUMNS = {
    "patients.csv": ("case", "counted", "left_out"),
    "lesions.csv": ("case", "lesion", "source", "finding", "counted", "state", "review"),
    "sectors.csv": ("case", "sector"),
    "statistics.csv": ("unit", "measure", "stratum", "hits", "total", "value", "low", "high"),
}


@dataclass(frozen=True)
class Study:
    report_path: Path
    counted: list[str]
    left_out: list[tuple[str, str]]
    """Each case that is not in the statistics, and why."""
    statistics: dict[tuple[str, str, str], Proportion]
    """By unit, measure and stratum, such as `("lesion", "sensitivity", "All")`."""


def run_study(
    cohort: str | Path, out: str | Path, *, include_flagged: bool = False, progress: Progress = silent
) -> Study:
    """Pool the histology results below `cohort`, and write their tables and `report.html` into `out`.

    Each result is judged by its own stored rule. One that needs review is counted only with `include_flagged`.

    >>> study = prosregnet.run_study("cohort", "study", include_flagged=True)
    >>> study.statistics["lesion", "sensitivity", "All"].value
    1.0
    """
    out, found = Path(out), Cohort.below(Path(cohort))
    _check_replaceable(out)
    cases, unread = [], [(each.id or "No id", " ".join([f"{each.name}:", *each.messages])) for each in found.failed]
    for result in found.results(portion(progress, 0, 0.9)):
        try:
            cases.append(StudyCase.of(result, include_flagged))
        except (InputError, FileNotFoundError) as error:
            unread.append((result.record.id, str(error)))
    progress(0.9, "Writing the study")
    statistics = proportions([each.findings for each in cases if not each.left_out])
    tables: dict[str, list[Row]] = {
        "patients.csv": [each.patient_row for each in cases]
        + [{"case": name, "counted": False, "left_out": FAILED} for name, _ in unread],
        "lesions.csv": [row for each in cases for row in each.lesion_rows],
        "sectors.csv": [row for each in cases for row in each.sector_rows],
        "statistics.csv": [
            dict(zip(_FIRST_COLUMNS["statistics.csv"], (*key, p.hits, p.total, p.value, p.low, p.high), strict=True))
            for key, p in statistics.items()
        ],
    }
    for name, rows in tables.items():
        write_rows(out / name, rows, _FIRST_COLUMNS[name])
    write_study_page(out / REPORT_FILE, cases, [name for name, _ in unread], statistics, list(tables))
    left_out = [(each.record.id, each.left_out) for each in cases if each.left_out] + unread
    return Study(out / REPORT_FILE, [each.record.id for each in cases if not each.left_out], left_out, statistics)


def lesion_table(result: HistologyResult | str | Path) -> list[Row]:
    """A result's rows of a study's `lesions.csv`, ready for `pandas.DataFrame`.

    >>> [(row["source"], row["finding"]) for row in prosregnet.lesion_table("result")]
    [('histology', 'detected'), ('mri', 'detected')]
    """
    return StudyCase.of(
        result if isinstance(result, HistologyResult) else HistologyResult.load(Path(result))
    ).lesion_rows


def _check_replaceable(out: Path) -> None:
    if out.is_file() or any((folder / RESULT_FILE).exists() for folder in (out, *out.resolve().parents)):
        raise InputError(f"{out} cannot take a study. Choose a new folder, or an earlier study's.")
    for name, first in _FIRST_COLUMNS.items():
        if (out / name).exists() and not (out / name).read_bytes().startswith(",".join(first).encode()):
            raise InputError(f"{out} holds a {name} that no study wrote, or that was changed. Choose another folder.")
    if (out / REPORT_FILE).exists() and not any((out / name).exists() for name in _FIRST_COLUMNS):
        raise InputError(f"{out} holds a {REPORT_FILE} that no study wrote. Choose another folder.")
