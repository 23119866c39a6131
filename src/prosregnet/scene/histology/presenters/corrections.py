"""Correcting a section by hand: pairs of points, placed and dragged in the views."""

from collections.abc import Callable
from functools import partial

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.histology.case.model import MAX_CORRECTIONS, Correction
from prosregnet.io.palette import ORANGE, rgb_fractions
from prosregnet.scene import markups
from prosregnet.scene.histology.draft import DraftSection
from prosregnet.scene.histology.section_nodes import CENTRE_LPS, section_to_view
from prosregnet.scene.histology.session import ON_MRI, ON_SECTION, Session
from prosregnet.scene.observers import Observers
from prosregnet.scene.state import Node

_UNDO_STEPS = 50


class CorrectionsPresenter:
    """The draft holds the pairs; the two point lists show those of the chosen section."""

    def __init__(self, session: Session, call_soon: Callable[[Callable[[], None]], None]) -> None:
        self._session, self._call_soon = session, call_soon
        self._observers = Observers()
        self._observed: tuple[Node, Node] | None = None
        self._dragging = False
        self.placing: str | None = None
        """The role of the list that the next click goes to."""

    def release(self) -> None:
        self._observers.clear()
        if self.placing:
            markups.stop_placing(self._session.state.scene)
        self._observed, self.placing, self._dragging = None, None, False

    def show_points(self) -> None:
        session, section = self._session, self._session.current
        if self._dragging or (self.placing and not session.reframe):
            return
        if self.placing:  # Another section was chosen half way.
            self.release()
        if session.result is None and session.state.node(ON_MRI) is None:
            return
        pairs = section.entry.corrections if section and session.result else []
        section_xy = np.reshape([pair.section_xy for pair in pairs], (-1, 2))
        in_view = apply_affine(section_to_view(section), section_xy) if section else section_xy
        places = (CENTRE_LPS + np.pad(in_view, ((0, 0), (0, 1))), np.array([pair.mri_lps for pair in pairs]))
        with self._observers.paused():
            for node, points in zip(self._lists(), places, strict=True):
                markups.set_points(node, points)
                node.SetLocked(not self.can_correct)

    @property
    def can_correct(self) -> bool:
        session, section = self._session, self._session.current
        if section is None or session.jobs.busy:
            return False
        return session.is_registered(section) and not session.has_stale_corrections(section)

    def add(self) -> None:
        if len(self._session.chosen_section().entry.corrections) >= MAX_CORRECTIONS:
            raise InputError(f"A section takes at most {MAX_CORRECTIONS} corrections.")
        self._session.survey_mri()
        self._session.changed()
        if self.can_correct:
            self._place(ON_SECTION, "Click a spot on the section, top left. Esc cancels.")

    def undo(self) -> None:
        section = self._session.chosen_section()
        section.entry.corrections = section.earlier_corrections.pop()
        self._apply(section)

    def reset(self) -> None:
        self._commit(self._session.chosen_section(), [])

    def keep(self) -> None:
        """Use out-of-date corrections again, on the slice that the section has now."""
        session = self._session
        section = session.chosen_section()
        level = session.level_of(section)
        if level is None:
            raise InputError("Pair the section with a slice first.")
        plane = level.plane
        for pairs in (section.entry.corrections, *section.earlier_corrections):
            pairs[:] = [
                Correction(section_xy=pair.section_xy, mri_lps=plane.to_lps(plane.from_lps(pair.mri_lps)).tolist())
                for pair in pairs
            ]
        section.corrections_basis = session.bases.of_corrections(section)
        self._apply(section)

    def _commit(self, section: DraftSection, pairs: list[Correction]) -> None:
        basis = self._session.bases.of_corrections(section)
        if pairs and section.corrections_basis != basis:  # Undo must not revive pairs made on something else.
            section.earlier_corrections, section.corrections_basis = [], basis
        section.earlier_corrections = [*section.earlier_corrections, section.entry.corrections][-_UNDO_STEPS:]
        section.entry.corrections = pairs
        self._apply(section)

    def _apply(self, section: DraftSection) -> None:
        tried = section.entry.corrections

        def take_back(reason: str) -> None:
            if section.entry.corrections is tried and section.earlier_corrections:
                section.entry.corrections = section.earlier_corrections.pop()
                self._apply(section)
            self._session.status.show_error(reason)

        self._session.drawing.redraw(section, on_refused=take_back)
        self._session.changed()

    def _lists(self) -> tuple[Node, Node]:
        state = self._session.state
        lists = (
            state.own_node(ON_SECTION, markups.POINTS, "Corrections on the section"),
            state.own_node(ON_MRI, markups.POINTS, "Corrections on the MRI"),
        )
        if lists == self._observed:
            return lists
        self._observers.clear()
        self._observed = lists
        for node in lists:
            markups.set_colour(node, rgb_fractions(ORANGE))
            self._observers.add(node, node.PointStartInteractionEvent, partial(self._set_dragging, True))
            self._observers.add(node, node.PointModifiedEvent, self._dragged)
            self._observers.add(node, node.PointEndInteractionEvent, partial(self._set_dragging, False))
            self._observers.add(node, node.PointRemovedEvent, partial(self._call_soon, self._removed))
        interaction = markups.interaction_node(state.scene)
        # Slicer is still busy with the click when it tells of it.
        self._observers.add(
            interaction, interaction.InteractionModeChangedEvent, partial(self._call_soon, self._placed)
        )
        return lists

    def _place(self, role: str, prompt: str) -> None:
        self.placing = role
        self._session.status.show_message(prompt)
        markups.start_placing(self._session.state.node(role))

    def _placed(self) -> None:
        if self.placing is None or markups.being_placed(self._session.state.scene):
            return
        session, role, self.placing = self._session, self.placing, None
        section = session.chosen_section()
        session.status.show_message("")
        node = session.state.node(role)
        if node is None or len(markups.points_lps(node)) != len(section.entry.corrections) + 1:
            self.show_points()
        elif role == ON_SECTION:
            with self._observers.paused():
                markups.set_points(node, markups.points_lps(node))
            self._place(ON_MRI, "Now click the same spot on the MRI, top right. Esc cancels.")
        else:
            self._commit_lists(section)

    def _set_dragging(self, dragging: bool) -> None:
        was_dragging, self._dragging = self._dragging, dragging and not self.placing
        if was_dragging and not dragging:
            self._session.status.show_message("")
            self._commit_lists(self._session.chosen_section())

    def _dragged(self) -> None:
        if self._dragging:
            section = self._session.chosen_section()
            try:
                self._session.drawing.redraw(section, self._pairs_in_lists(section), self._session.status.show_message)
            except InputError as error:
                self._session.status.show_message(str(error))

    def _removed(self) -> None:
        """Deleting either point deletes the pair."""
        section = self._session.current
        if self.placing or self._observed is None or section is None:
            return
        left = set.intersection(*(set(markups.point_labels(node)) for node in self._observed))
        pairs = [pair for number, pair in enumerate(section.entry.corrections, start=1) if str(number) in left]
        if self.can_correct and pairs != section.entry.corrections:
            self._commit(section, pairs)
        self.show_points()

    def _commit_lists(self, section: DraftSection) -> None:
        try:
            pairs = self._pairs_in_lists(section)
        except InputError as error:
            self._session.status.show_error(str(error))
            pairs = section.entry.corrections
        if pairs == section.entry.corrections:
            self._apply(section)
        else:
            self._commit(section, pairs)

    def _pairs_in_lists(self, section: DraftSection) -> list[Correction]:
        session = self._session
        on_section, on_mri = (markups.points_lps(node) for node in self._lists())
        assert session.result is not None
        level = session.result.section(section.id).level
        section_xy = apply_affine(np.linalg.inv(section_to_view(section)), on_section[:, :2])
        on_slide = (section_xy > -0.5).all() and (section_xy < np.array(section.size) - 0.5).all()
        if len(on_section) != len(on_mri) or not on_slide or (np.abs(on_section[:, 2] - CENTRE_LPS[2]) > 1).any():
            raise InputError("That point is not on the section. Place it on the slide in the top left view.")
        if not level.holds(on_mri).all():
            raise InputError(f"That point is not on the slice of {section.id}. Scroll the MRI back to it first.")
        pairs = [
            Correction(section_xy=xy, mri_lps=lps)
            for xy, lps in zip(section_xy.round(3).tolist(), on_mri.round(4).tolist(), strict=True)
        ]
        # Untouched pairs keep their exact figures, so that a click without a move changes nothing.
        for number, kept in enumerate(section.entry.corrections[: len(pairs)]):
            if np.allclose(_numbers(kept), _numbers(pairs[number]), rtol=0, atol=2e-3):
                pairs[number] = kept
        return pairs


def _numbers(pair: Correction) -> Array:
    return np.array([*pair.section_xy, *pair.mri_lps])
