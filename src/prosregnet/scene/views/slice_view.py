"""One slice view while a module holds it."""

from typing import Any

import slicer
import vtk

from prosregnet.scene.observers import Observers
from prosregnet.scene.views.aims import Aim
from prosregnet.scene.views.content import Content
from prosregnet.scene.views.layouts import Pane
from prosregnet.scene.views.marks import ViewMarks

_LEAST_WIDTH_PX = 150
"""Three views as wide as their slice bars ask would push the window off a laptop's screen."""


class SliceView:
    """Puts its layers back whenever something else changes them, as Segment Editor does in every view."""

    def __init__(self, pane: Pane, widget: Any, *, has_ruler: bool) -> None:
        self.aim = Aim(widget.mrmlSliceNode())
        self._composite, self._marks = widget.mrmlSliceCompositeNode(), ViewMarks(widget)
        self._content = Content()
        self._observers = Observers()
        self._observers.add(self._composite, "ModifiedEvent", self._set_layers)

        widget.setMinimumWidth(_LEAST_WIDTH_PX)
        node = self.aim.node
        node.SetRulerType(node.RulerTypeThin if has_ruler else node.RulerTypeNone)
        # It names the nodes and, for a volume from DICOM, the patient.
        widget.sliceView().cornerAnnotation().SetVisibility(False)
        widget.sliceController().sliceOffsetSlider().spinBoxVisible = False  # The caption says what is in view.
        if pane.is_slide:
            widget.sliceController().hide()
            self._composite.SetClipToBackgroundVolume(False)  # The upper slide may reach beyond the lower one.
            _zoom_by_wheel(widget.sliceView())

    def show(self, content: Content) -> None:
        self._content = content
        self._set_layers()
        self._marks.show(content)

    def release(self) -> None:
        self.show(Content())
        self._observers.clear()
        self._marks.remove()

    def _set_layers(self) -> None:
        composite, content = self._composite, self._content
        with self._observers.paused(), slicer.util.NodeModify(composite):
            composite.SetDoPropagateVolumeSelection(False)
            composite.SetLinkedControl(False)
            composite.SetBackgroundVolumeID(content.background and content.background.GetID())
            composite.SetForegroundVolumeID(content.foreground and content.foreground.GetID())
            composite.SetLabelVolumeID(None)
            composite.SetForegroundOpacity(content.opacity)


def _zoom_by_wheel(view: Any) -> None:
    mouse = view.displayableManagerByClassName("vtkMRMLCrosshairDisplayableManager").GetSliceIntersectionWidget()
    mouse.SetActionEnabled(mouse.ActionBrowseSlice, False)
    for event, action in (
        (vtk.vtkCommand.MouseWheelForwardEvent, mouse.WidgetEventZoomOutSlice),  # Slicer's name for coming nearer.
        (vtk.vtkCommand.MouseWheelBackwardEvent, mouse.WidgetEventZoomInSlice),
    ):
        mouse.SetEventTranslation(mouse.WidgetStateIdle, event, vtk.vtkEvent.NoModifier, action)
