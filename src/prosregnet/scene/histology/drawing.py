"""Drawing the result in the scene, through the corrections and verdicts that were made since."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.geometry.outlines import Region
from prosregnet.histology.case.model import Correction
from prosregnet.scene.histology.draft import DraftSection
from prosregnet.worker.messages.histology_redraw import Redraw, Redrawn, Refused

if TYPE_CHECKING:
    from prosregnet.scene.histology.session import Session


class Drawing:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self.on_redrawn: Callable[[], None] = lambda: None
        self._corrected: dict[int, dict[str, Region]] = {}
        """Each section's outlines by its key, where they differ from the result's."""
        self._piece_pictures: dict[int, Array] = {}

    def forget(self) -> None:
        self._corrected, self._piece_pictures = {}, {}

    def outlines_of(self, section: DraftSection) -> dict[str, Region]:
        """A registered section's labels on its level, through the corrections on screen."""
        assert self._session.result is not None
        return self._corrected.get(section.key) or self._session.result.section(section.id).outlines

    def redraw(
        self,
        section: DraftSection,
        corrections: list[Correction] | None = None,
        on_refused: Callable[[str], None] | None = None,
    ) -> None:
        """Bring a section's overlay, labels and grid up to date, or show it through corrections on trial.

        A trial follows a drag, so it leaves out what is not on screen.
        """
        session = self._session
        result, record = session.result, session.record_of(section)
        if result is None or record is None:
            return
        is_trial = corrections is not None
        if corrections is None:
            is_current = session.is_registered(section)
            corrections = session.valid_corrections(section) if is_current else section.registered_corrections
        as_registered = corrections == section.registered_corrections

        def show(drawn: Redrawn | Refused) -> None:
            if session.result is not result or section not in session.draft.sections:
                return
            if isinstance(drawn, Refused):
                (on_refused or session.status.show_error)(drawn.reason)
                return
            self._corrected[section.key] = drawn.outlines
            self.draw_picture(section, drawn.picture)
            if drawn.grid_edges_mm is not None:
                session.result_nodes.draw_grid(section.key, result.section(section.id), drawn.grid_edges_mm)
            if not is_trial:
                self.count_labels(section)
            self.on_redrawn()

        picture = None if as_registered else session.section_nodes.picture(section)
        with_grid = session.draft.view.grid or not is_trial
        job = Redraw(result.folder, section.id, None if as_registered else corrections, picture, with_grid)
        session.jobs.run_live(job, show, key=f"redraw-{section.key}")

    def draw_picture(self, section: DraftSection, picture: Array | None) -> None:
        """Put a registered section's warped picture on its level, beside its fellow pieces. None takes it away."""
        session = self._session
        assert session.result is not None
        shown = session.result.section(section.id)
        if shown.record.section:
            self._piece_pictures.pop(section.key, None)
            self._piece_pictures |= {} if picture is None else {section.key: picture}
            fellows = [
                each
                for each in session.draft.sections
                if (own := session.record_of(each)) and own.section == shown.record.section
            ]
            pictures = [self._piece_pictures[each.key] for each in fellows if each.key in self._piece_pictures]
            picture = np.max(pictures, axis=0) if pictures else None
        session.result_nodes.draw(shown.level, picture)

    def count_labels(self, section: DraftSection) -> None:
        """Write the segments anew on a section's level, from the sections there that are not rejected."""
        session = self._session
        level = session.registered_level(section)
        if session.result and level:
            there = [
                each
                for each in session.draft.sections
                if (own := session.registered_level(each)) and own.is_same(level)
            ]
            kept = [each for each in there if not session.verdict_of(each).rejects]
            counted = [(self.outlines_of(each), session.result.section(each.id).record.assessed) for each in kept]
            session.result_nodes.draw_labels(session.result, level, counted)
