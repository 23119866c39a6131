"""Points that a person placed on the same spots of both slides; they pair up in the order they were placed."""

import numpy as np

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.geometry.slide_transform import SlideTransform
from prosregnet.scene import markups
from prosregnet.scene.restain.panes import PANES
from prosregnet.scene.state import SceneState


class PointPairs:
    """Both lists lie in the fixed slide's frame, as the views do."""

    def __init__(self, state: SceneState) -> None:
        self._state = state

    def place(self, role: str) -> None:
        node = self._state.own_node(f"{role}_points", markups.POINTS, f"{role.title()} slide points")
        node.SetControlPointLabelFormat("%d")
        markups.set_colour(node, (0.0, 0.45, 0.7))
        markups.start_placing(node)

    def clear(self) -> None:
        for role in PANES:
            self._state.remove_node(f"{role}_points")

    def follow(self, earlier: SlideTransform, later: SlideTransform) -> None:
        """Keep the moving slide's points on their tissue as it moves."""
        points = self._points("moving")
        if len(points):
            moved = later.moving_to_fixed(earlier.fixed_to_moving(points))
            markups.set_points(self._state.node("moving_points"), np.pad(moved, ((0, 0), (0, 1))))

    def fitted(self, transform: SlideTransform) -> tuple[SlideTransform, Array]:
        """The transform that brings the pairs together, and how far apart each then remains, in fixed pixels."""
        fixed, shown = self._points("fixed"), self._points("moving")
        if not len(fixed) or len(fixed) != len(shown):
            raise InputError(
                f"There are {len(fixed)} points on the fixed slide and {len(shown)} on the moving one. "
                "Place the same spots on both, in the same order."
            )
        moving = transform.fixed_to_moving(shown)
        fitted = transform.through(fixed, moving)
        if not 0.05 < fitted.scale / transform.scale < 20 or fitted.stretch > 1.5:
            raise InputError("These pairs would distort the slide. Check that equal numbers mark the same spot.")
        return fitted, np.linalg.norm(fitted.moving_to_fixed(moving) - fixed, axis=1)

    def _points(self, role: str) -> Array:
        node = self._state.node(f"{role}_points")
        return np.empty((0, 2)) if node is None else markups.points_lps(node)[:, :2]
