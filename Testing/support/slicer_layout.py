"""A stand-in for the application's layout manager, over Slicer's real slice logic and displayable managers."""

from types import SimpleNamespace
from xml.etree import ElementTree

import slicer
import vtk
from PySide6 import QtCore, QtWidgets
from trame_slicer import views
from trame_slicer.views.render_scheduler import NoScheduleRendering
from vtk.util.numpy_support import vtk_to_numpy

from support.pythonqt import wrap

VIEW_SIZE = (480, 400)
USERS_LAYOUT = slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView


class SliceView:
    def __init__(self, view):
        self._view, self._corner = view, vtk.vtkCornerAnnotation()

    def renderWindow(self):
        return self._view.render_window()

    def scheduleRender(self):
        pass

    def cornerAnnotation(self):
        return self._corner

    def displayableManagerByClassName(self, name):
        return self._view._displayable_manager_group.GetDisplayableManagerByClassName(name)


class SliceController(QtWidgets.QWidget):
    """Like the real one, it starts with a jump to offset 0 in the event queue."""

    jumped = QtCore.Signal()

    def __init__(self, logic):
        super().__init__()
        self._logic, self.is_new = logic, True
        self.jumped.connect(self._jump, QtCore.Qt.QueuedConnection)
        logic.GetSliceCompositeNode().AddObserver("ModifiedEvent", self._share_opacity)

    def sliceOffsetSlider(self):
        return SimpleNamespace()

    def come_on_screen(self):
        if self.is_new:
            self.is_new = False
            self.jumped.emit()

    def _jump(self):
        self._logic.SetSliceOffset(0)

    def _share_opacity(self, own, event):
        """A linked view's slider passes its opacity on to the other linked views."""
        for composite in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
            if own.GetLinkedControl() and composite.GetLinkedControl():
                composite.SetForegroundOpacity(own.GetForegroundOpacity())


class ViewWidget:
    def __init__(self, app, element):
        tag = element.get("singletontag")
        properties = {child.get("name"): child.text for child in element}
        is_slice = element.get("class") == "vtkMRMLSliceNode"
        if loaded := app.scene.GetSingletonNode(tag, element.get("class")):
            app.scene.RemoveNode(loaded)  # A trame view cannot adopt the node of a loaded scene.
        kind = views.SliceView if is_slice else views.ThreeDView
        self.view = kind(app.scene, app.app_logic, tag, scheduled_render_strategy=NoScheduleRendering())
        self.view.render_window().SetMultiSamples(0)
        self.view.render_window().SetSize(*VIEW_SIZE)
        self._node = app.scene.GetSingletonNode(tag, element.get("class"))
        self._node.SetViewGroup(int(properties["viewgroup"]))
        self.controller = None
        if is_slice:
            self._node.SetDefaultOrientation(properties["orientation"])
            self._node.SetOrientation(properties["orientation"])
            self.sliceLogic().ResizeSliceNode(*VIEW_SIZE)
            self.controller = SliceController(self.sliceLogic())

    def setMinimumWidth(self, pixels):
        pass

    def sliceLogic(self):
        return self.view._logic

    def sliceController(self):
        return wrap(self.controller)

    sliceVerticalController = sliceController

    def mrmlSliceNode(self):
        return self._node

    def mrmlSliceCompositeNode(self):
        return self.sliceLogic().GetSliceCompositeNode()

    def sliceView(self):
        return SliceView(self.view)

    def as_picture(self):
        self.view.render_window().Render()
        grab = vtk.vtkWindowToImageFilter()
        grab.SetInput(self.view.render_window())
        grab.ReadFrontBufferOff()
        grab.Update()
        return vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars()).reshape(*VIEW_SIZE[::-1], 3)[::-1].copy()


class LayoutManager:
    """The layout's id is saved with the scene, but not its description. An id without one has no views."""

    def __init__(self, app):
        self._app, self._widgets = app, {}
        self._descriptions, self.on_screen = {USERS_LAYOUT: "<layout/>"}, []
        self._layouts = slicer.vtkMRMLLayoutNode()
        self._layouts.SetSingletonTag("vtkMRMLLayoutNode")
        self._layouts.AddLayoutDescription(USERS_LAYOUT, "<layout/>")
        app.scene.AddNode(self._layouts)
        self.setLayout(USERS_LAYOUT)
        app.scene.AddObserver(app.scene.EndCloseEvent, lambda *_: self.setLayout(USERS_LAYOUT))
        app.scene.AddObserver(app.scene.EndImportEvent, lambda *_: self._arrange())
        app.scene.AddObserver(app.scene.NodeAboutToBeRemovedEvent, self._move_on)

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _move_on(self, scene, event, node):
        """A view whose volume is removed takes a neighbouring one."""
        for composite in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
            if composite.GetBackgroundVolumeID() == node.GetID() and not scene.IsClosing():
                others = [each for each in slicer.util.getNodesByClass("vtkMRMLVolumeNode") if each is not node]
                composite.SetBackgroundVolumeID(others[0].GetID() if others else None)

    def layoutLogic(self):
        return SimpleNamespace(GetLayoutNode=lambda: SimpleNamespace(AddLayoutDescription=self._describe))

    def _describe(self, layout_id, description):
        self._descriptions.setdefault(layout_id, description)
        if not self._layouts.IsLayoutDescription(layout_id):
            self._layouts.AddLayoutDescription(layout_id, description)

    def restart(self):
        """Be as just after Slicer has started: no layout of ours is known, and no view has been shown."""
        self._descriptions = {USERS_LAYOUT: "<layout/>"}
        for widget in self._widgets.values():
            if widget.controller:
                widget.controller.is_new = True

    @property
    def layout(self):
        return self._layouts.GetViewArrangement()

    def setLayout(self, layout_id):
        if layout_id != self.layout:
            self._layouts.SetViewArrangement(layout_id)
            self._arrange()

    def _arrange(self):
        root = ElementTree.fromstring(self._descriptions.get(self.layout, "<layout/>"))
        self.on_screen = [view.get("singletontag") for view in root.iter("view")]
        for tag, view in zip(self.on_screen, root.iter("view"), strict=True):
            if tag not in self._widgets:
                self._widgets[tag] = ViewWidget(self._app, view)
            if controller := self._widgets[tag].controller:
                controller.come_on_screen()

    def sliceWidget(self, tag):
        return self._widgets.get(tag)
