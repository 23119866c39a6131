"""Teaching: the reader marks the MRI, and only then sees the pathology."""

import numpy as np

from prosregnet.findings.teaching import Score, score_marks
from prosregnet.io.palette import rgb_fractions
from prosregnet.scene import markups
from prosregnet.scene.review.patient import Patient
from prosregnet.scene.state import Node, SceneState

_MARK_COLOUR = "#ff4fa0"


class Lesson:
    def __init__(self, state: SceneState) -> None:
        self._state = state
        self.is_on = False
        self._revealed = False

    @property
    def is_blind(self) -> bool:
        return self.is_on and not self._revealed

    @property
    def marks(self) -> Node | None:
        return self._state.node("marks")

    def begin_again(self) -> None:
        markups.stop_placing(self._state.scene)
        self._state.remove_node("marks")
        self._revealed = False
        if self.is_on:
            node = self._state.own_node("marks", markups.POINTS, "Review: your marks", hidden=True)
            markups.set_colour(node, rgb_fractions(_MARK_COLOUR))
            node.GetDisplayNode().SetPointLabelsVisibility(False)
            node.GetDisplayNode().SetGlyphTypeFromString("Cross2D")
            node.GetDisplayNode().SetGlyphScale(4)

    def mark(self) -> None:
        if self.is_blind and self.marks:
            markups.start_placing(self.marks)

    def take_back(self) -> None:
        markups.stop_placing(self._state.scene)
        if self.marks:
            markups.set_points(self.marks, markups.points_lps(self.marks)[:-1])

    def reveal(self) -> None:
        markups.stop_placing(self._state.scene)
        self._revealed = True
        if self.marks:
            self.marks.SetLocked(True)

    def score(self, patient: Patient) -> Score | None:
        if not self._revealed:
            return None
        marks_lps = markups.points_lps(self.marks) if self.marks else np.empty((0, 3))
        return score_marks(patient.result, patient.findings, marks_lps)
