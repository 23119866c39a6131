"""Writing a result's report again, as after new verdicts or notes."""

from pathlib import Path

from prosregnet.api.results import load_result
from prosregnet.findings.detection import OverlapRule
from prosregnet.report.histology import write_histology_report
from prosregnet.report.page import REPORT_FILE
from prosregnet.report.restain import write_restain_report
from prosregnet.report.trus import write_trus_report
from prosregnet.results.histology import HistologyResult
from prosregnet.results.trus import TrusResult


def write_report(folder: str | Path, rule: OverlapRule | None = None) -> tuple[Path, list[str]]:
    """Write the report of any kind of result. Gives its path and the result's reasons for review."""
    result = load_result(folder)
    if isinstance(result, HistologyResult):
        if result.is_behind:
            result.save_verdicts(result.verdicts)
        write_histology_report(result, rule)
    elif isinstance(result, TrusResult):
        write_trus_report(result)
    else:
        write_restain_report(result)
    return result.folder / REPORT_FILE, result.record.review
