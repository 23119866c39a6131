"""What a change to each point list sets off."""

from collections.abc import Callable
from functools import partial

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.scene.observers import Observers
from prosregnet.scene.status import Status, errors_shown
from prosregnet.scene.trus.inputs import Inputs
from prosregnet.trus.pose import PointPairs

_ASSESSED = ("targets", "mr_landmarks", "trus_landmarks", "mr_guide", "trus_guide")
Action = Callable[[], None]


class PointWatch:
    def __init__(self, inputs: Inputs, status: Status, assess: Action, steer: Action, nudge: Action) -> None:
        self._inputs, self._status = inputs, status
        self._assess, self._steer, self._nudge = assess, steer, nudge
        self._observers = Observers()
        self.forget()

    def forget(self) -> None:
        self._observers.clear()
        self._seen: list[Array] = []
        self._steered_by: PointPairs | None = None
        self._is_held = False

    def observe(self) -> None:
        """Again whenever another list is chosen. The points that are there at first are taken as known."""
        self._observers.clear()
        for node in filter(None, map(self._inputs.__getitem__, _ASSESSED)):
            for event in (node.PointModifiedEvent, node.PointRemovedEvent, node.PointPositionDefinedEvent):
                self._on(node, event, self._look)
        if node := self._inputs["trus_guide"]:
            self._on(node, node.PointStartInteractionEvent, partial(self._hold, is_held=True))
            self._on(node, node.PointEndInteractionEvent, partial(self._hold, is_held=False))
        if node := self._inputs["capsule"]:
            self._on(node, node.PointPositionDefinedEvent, self._nudge)
        if self._steered_by is None:
            self._seen, self._steered_by = self._points(), self._inputs.pairs("guide")
        self._look()

    def _on(self, node: object, event: int, action: Action) -> None:
        def act() -> None:
            with errors_shown(self._status):
                action()

        self._observers.add(node, event, act)

    def _hold(self, *, is_held: bool) -> None:
        """The ultrasound would slide from under a point that is being dragged on it, so it waits for the release."""
        self._is_held = is_held
        self._look()

    def _look(self) -> None:
        points, guide = self._points(), self._inputs.pairs("guide")
        if not all(map(np.array_equal, points, self._seen)):
            self._seen = points
            self._assess()
        if self._steered_by is None or guide.matches(self._steered_by):
            return
        if self._inputs.is_paired("guide") and not self._is_held:
            self._steered_by = guide
            self._steer()

    def _points(self) -> list[Array]:
        return [self._inputs.points(role) for role in _ASSESSED]
