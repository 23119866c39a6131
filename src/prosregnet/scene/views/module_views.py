"""A module's way to the views. It states all that they show, and can change nothing while it is off screen."""

from collections.abc import Callable, Iterable, Mapping

import slicer
from numpy.typing import ArrayLike

from prosregnet.geometry.planes import SlicePlane
from prosregnet.scene.frames import ras_from_lps
from prosregnet.scene.state import Node
from prosregnet.scene.views.aims import Aim
from prosregnet.scene.views.content import Content
from prosregnet.scene.views.layouts import Layout, Pane
from prosregnet.scene.views.owner import ViewOwner


class ModuleViews:
    def __init__(self, owner: ViewOwner) -> None:
        self._owner = owner
        self.on_moved: Callable[[Pane], None] = lambda pane: None
        """Called when the user has scrolled, panned, zoomed or resized a view, once its group has followed."""

    @property
    def are_held(self) -> bool:
        """Whether the module is on screen."""
        return self._owner.holder is self and not self._owner.is_lent

    @property
    def are_laid_out(self) -> bool:
        """Whether it has also called `show` since it came on screen, so that there are views to aim."""
        return self.are_held and self._owner.layout is not None

    @property
    def are_on_screen(self) -> bool:
        """Whether, besides, the user has not chosen one of Slicer's own layouts."""
        return self.are_held and self._owner.is_on_screen

    def already_show(self, layout: Layout, subject: object) -> bool:
        return self.are_held and (self._owner.layout, self._owner.subject) == (layout, subject)

    def show(self, layout: Layout, contents: Mapping[Pane, Content], subject: object) -> None:
        """State what every view shows; one that is left out is empty.

        `subject` is anything that changes with the case. What the user drew on the last one then leaves the views.
        """
        if self.are_held:
            self._owner.show(layout, contents, subject)

    def put_away(self) -> None:
        """With nothing to show, let the user have Slicer's own views, where a volume that is loaded appears."""
        if self.are_held:
            self._owner.put_away()

    def look_at(
        self,
        panes: Iterable[Pane],
        centre_lps: ArrayLike,
        plane: SlicePlane | None = None,
        span_mm: float | None = None,
    ) -> None:
        """Centre views on a point. If given, face `plane` as radiologists do, and just fit a square of `span_mm`."""
        if self.are_laid_out:
            self._owner.bring_back()
            with self._owner.links.paused():
                for pane in panes:
                    self.aim(pane).look_at(centre_lps, plane, span_mm)

    def look_from(self, pane: Pane, centre_lps: ArrayLike, offset_lps: ArrayLike) -> None:
        """Aim a 3D view at a point from this far off it, with the head upwards."""
        if not self.are_laid_out:
            return
        view = self._owner.scene.GetNodeByID(pane.node_id)
        with slicer.util.NodeModify(view):
            view.SetBoxVisible(False)
            view.SetAxisLabelsVisible(False)
            view.SetBackgroundColor(0.05, 0.06, 0.08)
            view.SetBackgroundColor2(0.12, 0.14, 0.18)
        camera = slicer.vtkMRMLViewLogic.GetCameraNode(self._owner.scene, pane.tag)
        with slicer.util.NodeModify(camera):
            camera.SetFocalPoint(*ras_from_lps(centre_lps))
            camera.SetPosition(*ras_from_lps(centre_lps) + ras_from_lps(offset_lps))
            camera.SetViewUp(0, 0, 1)
            camera.GetCamera().OrthogonalizeViewUp()
        camera.ResetClippingRange()

    def scroll_to(self, panes: Iterable[Pane], lps: ArrayLike, step_mm: float | None = None) -> None:
        """Move views onto the slice through a point, without panning them. `step_mm` sets how far the wheel scrolls."""
        if self.are_laid_out:
            with self._owner.links.paused():
                for pane in panes:
                    node = self.aim(pane).node
                    with slicer.util.NodeModify(node):
                        if step_mm:
                            node.SetPrescribedSliceSpacing(1, 1, step_mm)
                            node.SetSliceSpacingModeToPrescribed()
                        node.JumpSliceByOffsetting(*ras_from_lps(lps))

    def point_at(self, lps: ArrayLike) -> None:
        """Move the crosshair, in a layout that has one."""
        if self.are_held and self._owner.crosshair:
            self._owner.crosshair.move_to(lps)

    def aim(self, pane: Pane) -> Aim:
        """Where a view looks, once it has been laid out."""
        return Aim(self._owner.scene.GetNodeByID(pane.node_id))

    def draw(self, layout: Layout, content: Content, segment_id: str, subject: object) -> None:
        """Open Segment Editor on the first of the content's overlays. The views keep their marks, and lead back."""
        owner = self._owner
        self.show(layout, dict.fromkeys(layout.panes, content), subject)
        owner.bring_back()
        owner.is_lent = True
        segmentation: Node = content.overlays[0]
        owner.desktop.open_segment_editor(segmentation, content.background, segment_id, self._end_loan)

    def take(self) -> None:
        self._owner.take(self)

    def give_back(self, *, even_if_lent: bool = False) -> None:
        if self._owner.holder is self and (even_if_lent or not self._owner.is_lent):
            self._owner.give_back()

    def moved(self, pane: Pane) -> None:
        self.on_moved(pane)

    def _end_loan(self) -> None:
        if self._owner.is_lent:
            self.give_back(even_if_lent=True)
