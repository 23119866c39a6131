"""The index page of a cohort."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from prosregnet.report.page import REPORT_FILE, write_page
from prosregnet.results.cohort_summary import SUMMARY_FILE, CaseOutcome, Status, measure_names


def write_index(outcomes: Sequence[CaseOutcome], path: Path) -> None:
    """Failed cases come first, then those to review, and within each kind the worst overlap."""
    order = list(Status)
    names = measure_names(outcomes)
    write_page(
        path,
        "cohort.html",
        title="Cohort",
        outcomes=sorted(outcomes, key=lambda each: (order.index(each.status), each.measures.get("dice", 0))),
        counts=Counter(each.status for each in outcomes),
        medians={name: median(each.measures[name] for each in outcomes if name in each.measures) for name in names},
        report_file=REPORT_FILE,
        summary_file=SUMMARY_FILE,
    )
