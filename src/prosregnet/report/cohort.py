"""The index page of a cohort, and the summary that goes with it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median

from filelock import FileLock

from prosregnet.report.page import REPORT_FILE, write_page
from prosregnet.results import cohort_summary as summary
from prosregnet.results.cohort_summary import INDEX_FILE, STATE_FOLDER, SUMMARY_FILE, CaseOutcome, Status
from prosregnet.results.histology_record import HistologyRecord


def write_overview(outcomes: Sequence[CaseOutcome], cohort: Path) -> None:
    summary.save_outcomes(outcomes, cohort)
    write_index(outcomes, cohort / INDEX_FILE)
    summary.write_summary(outcomes, cohort / SUMMARY_FILE)


def refresh_overviews(records: Mapping[Path, HistologyRecord]) -> None:
    """Bring the rows of these result folders up to date, in whichever cohorts they lie."""
    records = {folder.resolve(): record for folder, record in records.items()}
    for cohort in filter(None, {summary.cohort_above(folder) for folder in records}):
        with FileLock(cohort / STATE_FOLDER / ".lock"):
            outcomes = summary.read_outcomes(cohort)
            for row, each in enumerate(outcomes):
                if not each.failed and cohort / each.name in records:
                    outcomes[row] = CaseOutcome.of(each.name, records[cohort / each.name])
            if outcomes:
                write_overview(outcomes, cohort)


def write_index(outcomes: Sequence[CaseOutcome], path: Path) -> None:
    """Failed cases come first, then those to review, and within each kind the worst overlap."""
    order = list(Status)
    rows = list(enumerate(outcomes, start=2))  # As a spreadsheet numbers those of the summary.
    names = summary.measure_names(outcomes)
    write_page(
        path,
        "cohort.html",
        title="Cohort",
        rows=sorted(rows, key=lambda row: (order.index(row[1].status), row[1].measures.get("dice", 0))),
        counts=Counter(map(_standing, outcomes)),
        standing=_standing,
        medians={name: median(each.measures[name] for each in outcomes if name in each.measures) for name in names},
        report_file=REPORT_FILE,
        summary_file=SUMMARY_FILE,
    )


def _standing(outcome: CaseOutcome) -> str:
    return outcome.state or {Status.REVIEW: "needs review", Status.OK: "passed"}.get(outcome.status, outcome.status)
