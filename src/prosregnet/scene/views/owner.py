"""The one owner of the views. It lets one module hold them at a time, and then gives the user's own layout back."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Protocol

import slicer

from prosregnet.scene import markups
from prosregnet.scene.observers import Observers
from prosregnet.scene.state import Node
from prosregnet.scene.views import overlays
from prosregnet.scene.views.aims import Aim, LinkedAims
from prosregnet.scene.views.content import Content
from prosregnet.scene.views.crosshair import Crosshair
from prosregnet.scene.views.layouts import Layout, Pane
from prosregnet.scene.views.slice_view import SliceView


class Desktop(Protocol):
    """What the views need of the application's widgets."""

    @property
    def layout_manager(self) -> Any: ...

    def call_soon(self, callback: Callable[[], None]) -> None: ...

    def deliver_queued_moves(self, slice_widget: Any) -> None:
        """A new view's slider has a jump to offset 0 waiting in the event queue."""

    def size_views(self) -> None:
        """Give a new layout's views their size now, so that what is fitted to them fits."""

    def open_segment_editor(
        self, segmentation: Node, source: Node, segment_id: str, on_left: Callable[[], None]
    ) -> None:
        """With a button that leads back to the present module. `on_left` is called when any other is opened."""


class Holder(Protocol):
    def moved(self, pane: Pane) -> None: ...


class ViewOwner:
    def __init__(self, scene: Any, desktop: Desktop) -> None:
        self.scene, self.desktop = scene, desktop
        self.holder: Holder | None = None
        self.is_lent = False
        """Whether the holder's views are up for drawing in Segment Editor."""
        self.layout: Layout | None = None
        self.slices: dict[Pane, SliceView] = {}
        self.links = LinkedAims({}, self._moved, desktop.call_soon)
        self.crosshair: Crosshair | None = None
        self._contents: dict[Pane, Content] = {}
        self.subject: object = None
        self._users_layout = 0
        self._added: list[Node] = []
        self._drawn_by_user: list[Node] = []
        self._observers = Observers()
        self._observers.add_for_node(scene, scene.NodeAddedEvent, self._node_added)
        self._observers.add(scene, scene.StartCloseEvent, lambda: overlays.silence_segments(scene))
        # Before the views' own selectors hear of it, which would move on to a neighbouring volume.
        self._observers.add_for_node(scene, scene.NodeAboutToBeRemovedEvent, self._drop, priority=100)

    @property
    def is_on_screen(self) -> bool:
        """False once the user has chosen one of Slicer's own layouts."""
        return self.layout is not None and self.desktop.layout_manager.layout == self.layout.id

    def take(self, holder: Holder) -> None:
        if holder is not self.holder:
            self.give_back()
        self.holder, self.is_lent = holder, False

    def give_back(self) -> None:
        self.put_away()
        self.holder, self.is_lent = None, False

    def put_away(self) -> None:
        """Empty the views, and go back to the layout that the user had."""
        was_on_screen = self.is_on_screen
        self._release_layout()
        self.subject, self._added, self._drawn_by_user = None, [], []
        if was_on_screen:
            self.desktop.layout_manager.setLayout(self._users_layout)

    def show(self, layout: Layout, contents: Mapping[Pane, Content], subject: object) -> None:
        if subject != self.subject:
            self.subject, self._added, self._drawn_by_user = subject, [], []
            self._name_orientations()
        self._contents = {pane: contents.get(pane, Content()) for pane in layout.panes}
        if layout != self.layout:
            self._lay_out(layout)
        self._apply()

    def bring_back(self) -> None:
        if self.layout is not None and not self.is_on_screen:
            self._switch_to(self.layout)

    def _switch_to(self, layout: Layout) -> None:
        manager = self.desktop.layout_manager
        if not self.is_on_screen:
            self._users_layout = manager.layout
        layout.describe_to(manager)
        manager.setLayout(layout.id)

    def _lay_out(self, layout: Layout) -> None:
        self._switch_to(layout)
        self._release_layout()
        self.layout = layout
        for pane in layout.panes:
            if pane.is_slice:
                widget = self.desktop.layout_manager.sliceWidget(pane.tag)
                self.desktop.deliver_queued_moves(widget)
                self.slices[pane] = SliceView(pane, widget, has_ruler=layout.has_rulers)
            self.scene.GetNodeByID(pane.node_id).Modified()  # A loaded scene's segments are drawn only after this.
        self.desktop.size_views()
        aims = {pane: view.aim for pane, view in self.slices.items()}
        self.links = LinkedAims(aims, self._moved, self.desktop.call_soon)
        self.crosshair = Crosshair(self.scene) if layout.has_crosshair else None

    def _release_layout(self) -> None:
        self.links.stop()
        if self.crosshair:
            self.crosshair.stop()
        for view in self.slices.values():
            view.release()
        overlays.release(self.scene)
        self.layout, self.slices, self.crosshair = None, {}, None

    def _apply(self) -> None:
        if self.layout is None:
            return
        allowed = {
            pane.node_id: [*filter(None, content.overlays), *self._drawn_by_user]
            for pane, content in self._contents.items()
        }
        overlays.confine(self.scene, allowed)
        for pane, view in self.slices.items():
            view.show(self._contents[pane])

    def _moved(self, pane: Pane) -> None:
        if self.holder and not self.is_lent and not self.scene.IsBatchProcessing():
            self.holder.moved(pane)

    def _name_orientations(self) -> None:
        """Slicer's own views are tilted too when it loads an oblique scan. Saving a scene gives no notice."""
        for node in slicer.util.getNodesByClass("vtkMRMLSliceNode", self.scene):
            Aim(node).name_orientation()

    def _node_added(self, node: Node) -> None:
        if self.layout is not None and overlays.is_overlay_display(node):
            self._added.append(node)
            self.desktop.call_soon(self._admit_added)  # It has no displayable node yet.

    def _admit_added(self) -> None:
        """A ruler that the user draws on this case stays, as does Segment Editor's preview. What is loaded does not."""
        added, self._added = self._added, []
        stated = [node for content in self._contents.values() for node in content.overlays]
        for node in filter(None, (display.GetDisplayableNode() for display in added)):
            is_loaded = node.GetStorageNode() and node.GetStorageNode().GetFileName()
            if (self.is_lent or node is markups.being_placed(self.scene)) and not is_loaded and node not in stated:
                self._drawn_by_user.append(node)
        self._apply()

    def _drop(self, node: Node) -> None:
        if not node.IsA("vtkMRMLVolumeNode") or self.scene.IsClosing():
            return
        for pane, view in self.slices.items():
            content = self._contents[pane]
            if gone := {layer: None for layer in ("background", "foreground") if getattr(content, layer) is node}:
                self._contents[pane] = replace(content, **gone)  # type: ignore[arg-type]
                view.show(self._contents[pane])
        for composite in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode", self.scene):
            if composite.GetBackgroundVolumeID() == node.GetID():
                composite.SetBackgroundVolumeID(None)
