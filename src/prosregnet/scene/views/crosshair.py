"""Slicer's crosshair, following the pointer through all the views."""

from typing import Any

from numpy.typing import ArrayLike

from prosregnet.scene.frames import ras_from_lps
from prosregnet.scene.observers import Observers


class Crosshair:
    """There is one for the whole application, so its mode is put back on `stop`."""

    def __init__(self, scene: Any) -> None:
        self._node = scene.GetSingletonNode("default", "vtkMRMLCrosshairNode")
        self._earlier_mode = self._node.GetCrosshairMode()
        self._node.SetCrosshairMode(self._node.ShowBasic)
        self._observers = Observers()
        self._observers.add(self._node, self._node.CursorPositionModifiedEvent, self._follow_pointer)

    def move_to(self, lps: ArrayLike) -> None:
        self._node.SetCrosshairRAS(*ras_from_lps(lps))

    def stop(self) -> None:
        self._observers.clear()
        self._node.SetCrosshairMode(self._earlier_mode)

    def _follow_pointer(self) -> None:
        ras = [0.0, 0.0, 0.0]
        if self._node.GetCursorPositionXYZ([0.0, 0.0, 0.0]) and self._node.GetCursorPositionRAS(ras):
            self._node.SetCrosshairRAS(*ras)
