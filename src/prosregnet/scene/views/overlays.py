"""Which views draw each segmentation, point list, model and transform. Slicer's default is all of them."""

from collections.abc import Collection, Mapping
from typing import Any

import slicer

from prosregnet.scene.state import NO_VIEW, Node

# Marked on the node, so that a scene saved meanwhile also gets it back.
_WAS_EVERYWHERE = "ProsRegNet.WasInEveryView"
_HIDDEN_BY_FIRST_RELEASE = "ProsRegNet.HiddenForReview"
_NOT_OVERLAYS = ("vtkMRMLVolumeDisplayNode", "vtkMRMLSliceDisplayNode", "vtkMRMLFolderDisplayNode")


def is_overlay_display(node: Node) -> bool:
    return bool(node.IsA("vtkMRMLDisplayNode")) and not any(map(node.IsA, _NOT_OVERLAYS))


def confine(scene: Any, allowed: Mapping[str, Collection[Node]]) -> None:
    """Let the views with these ids draw only the nodes listed for them. Other views stay as they are."""
    views = slicer.util.getNodesByClass("vtkMRMLAbstractViewNode", scene)
    others = [view.GetID() for view in views if view.GetID() not in allowed]
    for display in filter(is_overlay_display, slicer.util.getNodesByClass("vtkMRMLDisplayNode", scene)):
        present = [display.GetNthViewNodeID(index) for index in range(display.GetNumberOfViewNodeIDs())]
        if not present:
            display.SetAttribute(_WAS_EVERYWHERE, "true")
        wanted = [view_id for view_id in present or others if view_id not in allowed] or [NO_VIEW]
        wanted += [view_id for view_id, nodes in allowed.items() if display.GetDisplayableNode() in nodes]
        if set(wanted) != set(present):
            with slicer.util.NodeModify(display):
                display.RemoveAllViewNodeIDs()
                for view_id in wanted:
                    display.AddViewNodeID(view_id)
    for view in views:  # A slice that the user shows in 3D is drawn in every 3D view too.
        if view.IsA("vtkMRMLSliceNode") and view.GetSliceVisible() and not view.GetNumberOfThreeDViewIDs():
            for view_id in others:
                view.AddThreeDViewID(view_id)


def release(scene: Any) -> None:
    for display in slicer.util.getNodesByClass("vtkMRMLDisplayNode", scene):
        if display.GetAttribute(_WAS_EVERYWHERE):
            display.RemoveAttribute(_WAS_EVERYWHERE)
            display.RemoveAllViewNodeIDs()
        if display.GetAttribute(_HIDDEN_BY_FIRST_RELEASE):
            display.RemoveAttribute(_HIDDEN_BY_FIRST_RELEASE)
            display.SetVisibility(True)


def silence_segments(scene: Any) -> None:
    """As a scene closes, a display that names views reports changes, and the data tree logs an error for each."""
    for display in slicer.util.getNodesByClass("vtkMRMLSegmentationDisplayNode", scene):
        display.DisableModifiedEventOn()
