"""Writing reports again, with new verdicts, notes or another rule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

from prosregnet.api.cohort.results import result_folders
from prosregnet.api.results import Result, load_result
from prosregnet.errors import InputError, Problems
from prosregnet.progress import Progress, silent
from prosregnet.report.cohort import refresh_overviews
from prosregnet.report.histology import write_histology_report
from prosregnet.report.page import REPORT_FILE
from prosregnet.report.restain import write_restain_report
from prosregnet.report.trus import write_trus_report
from prosregnet.results.cohort_summary import doubts_of
from prosregnet.results.folder import RESULT_FILE
from prosregnet.results.histology import HistologyResult
from prosregnet.results.histology_record import HistologyRecord
from prosregnet.results.rule import OverlapRule
from prosregnet.results.trus import TrusResult
from prosregnet.results.verdict_file import VerdictFile
from prosregnet.results.verdicts import Verdicts


@dataclass(frozen=True)
class Reports:
    written: dict[Path, list[str]]
    """Each report's path, and why its result is not yet fit to use."""
    problems: list[str]
    """Of the results that were passed over."""


def write_reports(
    *folders: str | Path,
    verdicts: Sequence[str | Path] = (),
    rule: Mapping[str, Any] | None = None,
    progress: Progress = silent,
) -> Reports:
    """Write the reports of results of any kind, or of all in a cohort, and bring that cohort's index up to date.

    `verdicts` are files saved by reports. Each goes to its own result, and none is taken in if one fits no result.
    `rule` changes these parts of each result's `OverlapRule`, and is stored with it.

    >>> reports = prosregnet.write_reports("result", "cohort", rule={"tolerance_mm": 5})
    >>> len(reports.written), reports.problems
    (2, [])
    """
    OverlapRule(**(rule or {}))
    problems: list[str] = []
    found: list[Path] = []
    for folder in map(Path, folders):
        try:
            found += result_folders(folder) if folder.is_dir() and not (folder / RESULT_FILE).exists() else [folder]
        except InputError as error:
            problems += error.problems
    files = _sorted_to_results([Path(each) for each in verdicts], found)
    written, records = {}, {}
    for number, folder in enumerate(found):
        progress(number / len(found), f"Report {number + 1} of {len(found)}")
        try:
            result = load_result(folder)
            written[result.folder / REPORT_FILE] = _write(result, files.get(folder, []), rule or {})
        except InputError as error:
            problems += error.problems
            continue
        if isinstance(result, HistologyResult):
            records[result.folder] = result.record
            result.sections.clear()  # They refer back to it, which would keep its volumes until a full collection.
    refresh_overviews(records)
    return Reports(written, problems)


def write_report(folder: str | Path, rule: Mapping[str, Any] | None = None) -> tuple[Path, list[str]]:
    """Write the report of one result. Gives its path and the result's reasons for review.

    >>> prosregnet.write_report("result")[0].name
    'report.html'
    """
    reports = write_reports(folder, rule=rule)
    if reports.problems:
        raise InputError(*reports.problems)
    return next(iter(reports.written.items()))


def take_verdicts(paths: Sequence[Path], folders: Sequence[Path], progress: Progress = silent) -> Reports:
    """Take files of verdicts into those of the results that they were saved from, and leave the others alone."""
    return write_reports(*_sorted_to_results(paths, folders), verdicts=paths, progress=progress)


def update_result(
    result: HistologyResult, files: Sequence[VerdictFile] = (), rule: Mapping[str, Any] | None = None
) -> None:
    """Take in verdicts and changes to the rule, and let the labels, record and report follow, all or none."""
    changes: dict[str, Any] = {key: value for file in files for key, value in file.rule.items()} | dict(rule or {})
    new_rule = replace(result.record.rule, **changes)
    if files or result.is_behind or new_rule != result.record.rule:
        result.update_verdicts(partial(_with_files, files), partial(write_histology_report, result), new_rule)
    else:
        write_histology_report(result)


def _with_files(files: Sequence[VerdictFile], verdicts: Verdicts) -> Verdicts:
    return reduce(lambda so_far, file: file.added_to(so_far), files, verdicts)


def _write(result: Result, files: Sequence[VerdictFile], rule: Mapping[str, Any]) -> list[str]:
    if isinstance(result, HistologyResult):
        update_result(result, files, rule)
        return doubts_of(result.record)
    if isinstance(result, TrusResult):
        write_trus_report(result)
    else:
        write_restain_report(result)
    return result.record.review


def _sorted_to_results(paths: Sequence[Path], folders: Sequence[Path]) -> dict[Path, list[VerdictFile]]:
    records: dict[Path, HistologyRecord] = {}
    problems, unreadable = Problems(), Problems()
    for folder in folders if paths else ():
        with unreadable.about():
            if isinstance(result := load_result(folder), HistologyResult):
                records[folder] = result.record
    if paths and not records:
        unreadable.raise_any()
        raise InputError("Only a histology result takes verdicts. Give the result that they were saved from.")
    files: dict[Path, list[VerdictFile]] = {}
    for path in paths:
        with problems.about():
            file = VerdictFile.read(path)
            folder = max(records, key=lambda each: file.likeness_to(records[each]))
            if len(records) > 1 and records[folder].id != file.case:
                raise InputError(f"{path} is on the case {file.case}, which is not among these. Give its result.")
            with problems.about(str(path)):
                file.check_is_for(records[folder])
                files.setdefault(folder, []).append(file)
    problems.raise_any()
    return files
