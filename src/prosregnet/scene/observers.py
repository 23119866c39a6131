"""Observers of VTK objects that are removed together."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import vtk


class Observers:
    def __init__(self) -> None:
        self._tags: list[tuple[Any, int]] = []
        self._paused = False

    def add(self, source: Any, event: int | str, callback: Callable[[], object]) -> None:
        self._tags.append((source, source.AddObserver(event, lambda *_: None if self._paused else callback())))

    def add_for_node(self, scene: Any, event: int, callback: Callable[[Any], object], priority: float = 0) -> None:
        """For a scene's event about one node, which the callback is given."""
        observer = vtk.calldata_type(vtk.VTK_OBJECT)(lambda _scene, _event, node: callback(node))
        self._tags.append((scene, scene.AddObserver(event, observer, priority)))

    def clear(self) -> None:
        while self._tags:
            source, tag = self._tags.pop()
            source.RemoveObserver(tag)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Change the observed nodes without being called back."""
        was_paused, self._paused = self._paused, True
        try:
            yield
        finally:
            self._paused = was_paused
