"""One case of a cohort, from its file to its line in the summary."""

import glob
import shutil
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from prosregnet.api.cohort.resuming import Fingerprint
from prosregnet.errors import InputError
from prosregnet.histology.case.file import read_case
from prosregnet.histology.case.model import Case
from prosregnet.histology.methods.interface import load_method
from prosregnet.networks.devices import choose_device
from prosregnet.results.cohort_summary import STATE_FOLDER, CaseOutcome, Status
from prosregnet.results.histology import HistologyResult

STOPPED = "The cohort was stopped."
_LOADING = threading.Lock()


@dataclass(frozen=True)
class CaseJob:
    """Paths are absolute, so that a worker with the same file system finds them."""

    name: str
    case_file: Path
    out: Path
    method: str
    device: str

    @property
    def folder(self) -> Path:
        return self.out / self.name

    @property
    def state_file(self) -> Path:
        return self.out / STATE_FOLDER / self.name / "state.json"


def run_case(job: CaseJob) -> CaseOutcome:
    """Register a case unless its result is up to date. No fault of one case stops the others."""
    from prosregnet.api import histology  # Not before, so that a cohort's other processes start meanwhile.

    case = None
    try:
        case = read_case(job.case_file)
        fingerprint = Fingerprint.of(case, job.method)
        reused = fingerprint.matches(job.state_file, job.folder)
        if not reused:
            device = choose_device(job.device)  # A cohort repays a GPU's start, where one case does not.
            load_models(job.method, device)
            job.state_file.unlink(missing_ok=True)
            _remove_unfinished(job.folder)
            histology.register(job.case_file, job.folder, method=job.method, device=device)
        return _finished(job, fingerprint, reused=reused)
    except InputError as error:
        return CaseOutcome(
            job.name, Status.BAD_INPUT, list(error.problems), case.id if case else None, causes=_causes_of(error, case)
        )
    except Exception as error:
        message = f"{type(error).__name__}: {error}. Run `prosregnet register` on this case to see where."
        return CaseOutcome(
            job.name, Status.ERROR, [message], case.id if case else None, causes=[f"{type(error).__name__}."]
        )


def outcome_if_up_to_date(job: CaseJob) -> CaseOutcome | None:
    with suppress(Exception):  # Running the case will name the fault.
        if job.state_file.exists():
            fingerprint = Fingerprint.of(read_case(job.case_file), job.method)
            if fingerprint.matches(job.state_file, job.folder):
                return _finished(job, fingerprint, reused=True)
    return None


def _finished(job: CaseJob, fingerprint: Fingerprint, *, reused: bool) -> CaseOutcome:
    from prosregnet.api.report import update_result
    from prosregnet.report.histology import report_is_behind

    fingerprint.save(job.state_file, job.folder)
    result = HistologyResult.load(job.folder)
    if report_is_behind(result):  # Verdicts may have been typed since.
        update_result(result)
    return CaseOutcome.of(job.name, result.record, reused)


def load_models(method: str, device: str) -> None:
    with _LOADING:  # Cases that begin together would each load them.
        for name in ("best", method):  # `best` places the sections for every method.
            load_method(name, device, None)


def failed(job: CaseJob, cause: str) -> CaseOutcome:
    """For a cause outside the case."""
    return CaseOutcome(
        job.name, Status.ERROR, [f"{cause} Run the cohort again: finished cases are kept."], causes=[cause]
    )


def _remove_unfinished(folder: Path) -> None:
    """What a killed process left of this result."""
    for leftover in folder.parent.glob(f".{glob.escape(folder.name)}.{'[0-9a-f]' * 8}.partial"):
        shutil.rmtree(leftover, ignore_errors=True)


def _causes_of(error: InputError, case: Case | None) -> list[str]:
    if case is None:
        return ["Its case file has a fault, or names a file that is missing."]
    missing = [f"The file for {key} does not exist." for key, path in case.named_files() if not path.exists()]
    return missing or [f"This input cannot be used: {subject}." for subject in error.subjects]
