"""A stand-in for the application's layout manager, over Slicer's real slice logic and displayable managers."""

from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import slicer
import vtk
from trame_slicer import views
from trame_slicer.views.render_scheduler import NoScheduleRendering
from vtk.util.numpy_support import vtk_to_numpy

VIEW_SIZE = (480, 400)


class SliceView:
    def __init__(self, view):
        self._view = view

    def renderWindow(self):
        return self._view.render_window()

    def scheduleRender(self):
        pass


class ViewWidget:
    def __init__(self, app, element):
        tag = element.get("singletontag")
        properties = {child.get("name"): child.text for child in element}
        is_slice = element.get("class") == "vtkMRMLSliceNode"
        kind = views.SliceView if is_slice else views.ThreeDView
        self.view = kind(app.scene, app.app_logic, tag, scheduled_render_strategy=NoScheduleRendering())
        self.view.render_window().SetMultiSamples(0)
        self.view.render_window().SetSize(*VIEW_SIZE)
        self._node = app.scene.GetSingletonNode(tag, element.get("class"))
        self._node.SetViewGroup(int(properties["viewgroup"]))
        if is_slice:
            self._node.SetDefaultOrientation(properties["orientation"])
            self._node.SetOrientation(properties["orientation"])
            self.sliceLogic().ResizeSliceNode(*VIEW_SIZE)

    def sliceLogic(self):
        return self.view._logic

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
    layout = 0

    def __init__(self, app):
        self._app, self._widgets, self._rows = app, {}, []
        self._layouts = slicer.vtkMRMLLayoutNode()

    def layoutLogic(self):
        return SimpleNamespace(GetLayoutNode=lambda: self._layouts)

    def setLayout(self, layout_id):
        self.layout = layout_id
        root = ElementTree.fromstring(self._layouts.GetLayoutDescription(layout_id))
        self._rows = [[view.get("singletontag") for view in row.iter("view")] for row in root]
        for view in root.iter("view"):
            if view.get("singletontag") not in self._widgets:
                self._widgets[view.get("singletontag")] = ViewWidget(self._app, view)

    def sliceWidget(self, tag):
        return self._widgets.get(tag)

    def as_picture(self):
        rows = [
            np.hstack(
                [np.pad(self._widgets[tag].as_picture(), ((1, 1), (1, 1), (0, 0)), constant_values=90) for tag in row]
            )
            for row in self._rows
        ]
        width = max(row.shape[1] for row in rows)
        return np.vstack([np.pad(row, ((0, 0), (0, width - row.shape[1]), (0, 0))) for row in rows])
