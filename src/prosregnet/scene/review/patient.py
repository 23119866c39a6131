"""A result that is open for review, and the saving of what the board makes of it."""

from pathlib import Path
from typing import Any

from prosregnet.errors import InputError
from prosregnet.findings.cuts import Cut
from prosregnet.findings.detection import compare_with_mri
from prosregnet.findings.review_views import cuts_to_review, home_box, layers_of
from prosregnet.findings.sectors import SectorMap
from prosregnet.findings.tables import CaseFindings
from prosregnet.geometry.affine import Array
from prosregnet.results.histology import HistologyResult
from prosregnet.results.rule import OverlapRule
from prosregnet.results.verdict_file import as_on_page
from prosregnet.results.verdicts import Verdicts


class Patient:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.result = HistologyResult.load(folder)
        self.registered_at = self._registration_time()
        self.layers = layers_of(self.result)
        self.home_mm, self.home_size_mm = home_box(self.result)
        self.home_span_mm = float(self.home_size_mm.max())
        self._sector_map = SectorMap(self.result)
        self.gland_centre_lps = self._sector_map.gland_points_lps.mean(axis=0)
        self._find()

    @property
    def is_stale(self) -> bool:
        """Whether the folder has gone, been registered again, or been judged by someone else since it was read."""
        if not self.result.histology_path.exists() or self._registration_time() != self.registered_at:
            return True
        saved = HistologyResult.load(self.folder)
        return (saved.verdicts, saved.record.rule) != (self.result.verdicts, self.result.record.rule)

    def middle_of(self, cut: Cut) -> Array:
        return cut.plane.to_lps(self.home_mm)

    def judge(self, section_id: str, **values: Any) -> None:
        """Call only when not `is_stale`: a verdict must be on the registration that was seen."""
        self.result.update_verdicts(
            lambda saved: saved.changed(section_id, **as_on_page(saved.of(section_id)).model_dump() | values)
        )
        self._find()

    def set_rule(self, rule: OverlapRule) -> None:
        self.result.update_verdicts(lambda saved: saved, rule=rule)
        self._find()

    def save_note(self, section_id: str | None, note: str) -> None:
        """Save a section's note, or the case's, beside whatever else the folder holds by now."""

        def noted(verdicts: Verdicts) -> Verdicts:
            return verdicts.changed(section_id, note=note) if section_id else verdicts.model_copy(update={"note": note})

        on_disk = HistologyResult.load(self.folder)
        if on_disk.record.id != self.result.record.id:
            raise InputError(f"{self.folder} now holds another case. Put the result back.")
        on_disk.update_verdicts(noted)
        self.result.verdicts = noted(self.result.verdicts)

    def _find(self) -> None:
        self.findings = compare_with_mri(self.result, self._sector_map)
        self.rows = CaseFindings.stored(self.result) or CaseFindings.of(self.result, self.findings, self._sector_map)
        self.cuts = cuts_to_review(self.result, self.findings)

    def _registration_time(self) -> int:
        path = self.result.histology_path
        if not path.exists():
            raise InputError(f"{path} is missing. Put the result back, or register the case again.")
        return path.stat().st_mtime_ns
