"""Text over a slice view: the patient's sides, and a caption."""

from typing import Any

import numpy as np
import slicer
import vtk

from prosregnet.scene.observers import Observers
from prosregnet.scene.views.content import Content, SideLetters

_WHITE, _AMBER = (1.0, 1.0, 1.0), (1.0, 0.8, 0.2)


class ViewMarks:
    """The side letters are worked out from the view's own axes, so they stay true however the user turns it."""

    def __init__(self, slice_widget: Any) -> None:
        self._view, self._node = slice_widget.sliceView(), slice_widget.mrmlSliceNode()
        self._renderer = self._view.renderWindow().GetRenderers().GetFirstRenderer()
        self._application = slice_widget.sliceLogic().GetMRMLApplicationLogic()
        self._sides = SideLetters.NONE
        self.left, self.right = self._text(0.01, 0.5, 22), self._text(0.99, 0.5, 22)
        self.caption = self._text(0.5, 0.99, 15)
        self.right.GetTextProperty().SetJustificationToRight()
        self.caption.GetTextProperty().SetJustificationToCentered()
        self.caption.GetTextProperty().SetVerticalJustificationToTop()
        self._observers = Observers()
        self._observers.add(self._node, "ModifiedEvent", self._letter_sides)

    def show(self, content: Content) -> None:
        self._sides = content.sides
        # VTK takes text with a | or a pair of $ for mathematics.
        self._set(self.caption, content.caption.replace("|", "/").replace("$", "\\$"))
        self.caption.GetTextProperty().SetColor(*(_AMBER if content.warning else _WHITE))
        for letter in (self.left, self.right):
            letter.GetTextProperty().SetColor(*(_AMBER if content.sides is SideLetters.UNCONFIRMED else _WHITE))
        self._letter_sides()
        self._view.scheduleRender()

    def remove(self) -> None:
        self._observers.clear()
        for actor in (self.left, self.right, self.caption):
            self._renderer.RemoveViewProp(actor)
        self._view.scheduleRender()

    def _letter_sides(self) -> None:
        rightwards_ras = slicer.util.arrayFromVTKMatrix(self._node.GetSliceToRAS())[:3, 0]
        axis = int(np.argmax(np.abs(rightwards_ras)))
        letters = ("LR", "PA", "IS")[axis][:: 1 if rightwards_ras[axis] > 0 else -1]
        for actor, letter in zip((self.left, self.right), letters, strict=True):
            self._set(actor, "" if self._sides.value is None else letter + self._sides.value)

    def _text(self, x: float, y: float, size: int) -> Any:
        actor = vtk.vtkTextActor()
        actor.GetPositionCoordinate().SetCoordinateSystemToNormalizedViewport()
        actor.GetPositionCoordinate().SetValue(x, y)
        style = actor.GetTextProperty()
        style.SetFontSize(size)
        style.SetBold(True)
        style.SetBackgroundOpacity(0.7)
        self._application.UseCustomFontFile(style)
        self._renderer.AddViewProp(actor)
        return actor

    @staticmethod
    def _set(actor: Any, text: str) -> None:
        actor.SetInput(text)
        actor.SetVisibility(bool(text))
