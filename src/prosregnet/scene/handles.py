"""Points that the user drags in a view to move something else."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.io.palette import ORANGE, rgb_fractions
from prosregnet.scene import markups
from prosregnet.scene.observers import Observers
from prosregnet.scene.state import Node, SceneState


class Handles:
    """`on_drag` is given a point's index, where it is now in LPS, and whether it has been let go."""

    def __init__(self, state: SceneState, role: str, on_drag: Callable[[int, Array, bool], None]) -> None:
        self._state, self._role, self._on_drag = state, role, on_drag
        self._observers = Observers()
        self._observed: Node | None = None
        self._places = np.empty((0, 3))
        self._is_held = False
        self._dragged: int | None = None

    def show(self, places_lps: Array, labels: Sequence[str]) -> Node:
        node = self._state.own_node(self._role, markups.POINTS, "Handles", hidden=True)
        if node is not self._observed:
            self._observe(node)
        if not self._is_held:
            self._places = np.reshape(places_lps, (-1, 3))
            with self._observers.paused():
                node.SetFixedNumberOfControlPoints(False)
                markups.set_points(node, self._places, labels)
                node.SetFixedNumberOfControlPoints(True)
        return node

    def _observe(self, node: Node) -> None:
        self._observers.clear()
        self._observed, self._is_held = node, False
        markups.set_colour(node, rgb_fractions(ORANGE))
        node.GetDisplayNode().SetGlyphScale(4)
        node.GetDisplayNode().SetTextScale(3.5)
        self._observers.add(node, node.PointStartInteractionEvent, partial(setattr, self, "_is_held", True))
        self._observers.add(node, node.PointModifiedEvent, partial(self._moved, is_final=False))
        self._observers.add(node, node.PointEndInteractionEvent, partial(self._moved, is_final=True))

    def _moved(self, *, is_final: bool) -> None:
        if not self._is_held:
            return
        self._is_held, places = not is_final, markups.points_lps(self._observed)
        moves_mm = np.linalg.norm(places - self._places, axis=1)
        index = int(moves_mm.argmax()) if moves_mm.max() > 1e-3 else self._dragged
        self._dragged = None if is_final else index
        if index is not None:
            self._on_drag(index, places[index], is_final)
