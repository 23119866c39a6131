"""A result that is open for review, and the saving of what the board makes of it."""

from pathlib import Path
from typing import Literal

from prosregnet.errors import InputError
from prosregnet.findings.detection import compare_with_mri
from prosregnet.findings.review_views import home_square, layers_of
from prosregnet.report.page import REPORT_FILE
from prosregnet.results.folder import VERDICTS_FILE
from prosregnet.results.histology import HistologyResult
from prosregnet.results.verdicts import Verdicts


class Patient:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.result = HistologyResult.load(folder)
        self.registered_at = self._registration_time()
        self.findings = compare_with_mri(self.result)
        self.layers = layers_of(self.result)
        self.home_mm, self.home_span_mm = home_square(self.result)

    @property
    def is_stale(self) -> bool:
        """Whether the folder has gone, been registered again, or been judged by someone else since it was read."""
        if not self.result.histology_path.exists():
            return True
        return self._registration_time() != self.registered_at or Verdicts.read(self.folder) != self.result.verdicts

    @property
    def report_is_behind(self) -> bool:
        """As when Slicer was closed straight after a verdict."""
        report, verdicts = self.folder / REPORT_FILE, self.folder / VERDICTS_FILE
        return report.exists() and verdicts.exists() and report.stat().st_mtime < verdicts.stat().st_mtime

    def judge(self, section_id: str, verdict: Literal["accepted", "rejected"] | None) -> None:
        """Call only when not `is_stale`: a verdict must be on the registration that was seen."""
        earlier = self.result.verdicts
        judged = earlier.of(section_id).model_copy(update={"verdict": verdict, "out_of_date": False})
        try:
            self.result.save_verdicts(earlier.model_copy(update={"sections": earlier.sections | {section_id: judged}}))
        except (InputError, OSError):
            self.result.verdicts = earlier
            raise
        self.findings = compare_with_mri(self.result)

    def save_note(self, section_id: str | None, note: str) -> None:
        """Save a section's note, or the case's, beside whatever else the folder holds by now."""
        on_disk = HistologyResult.load(self.folder)
        if on_disk.record.id != self.result.record.id:
            raise InputError(f"{self.folder} now holds another case. Put the result back.")
        on_disk.save_verdicts(_with_note(on_disk.verdicts, section_id, note))
        self.result.verdicts = _with_note(self.result.verdicts, section_id, note)

    def _registration_time(self) -> int:
        path = self.result.histology_path
        if not path.exists():
            raise InputError(f"{path} is missing. Put the result back, or register the case again.")
        return path.stat().st_mtime_ns


def _with_note(verdicts: Verdicts, section_id: str | None, note: str) -> Verdicts:
    if section_id is None:
        return verdicts.model_copy(update={"note": note})
    noted = verdicts.of(section_id).model_copy(update={"note": note})
    return verdicts.model_copy(update={"sections": verdicts.sections | {section_id: noted}})
