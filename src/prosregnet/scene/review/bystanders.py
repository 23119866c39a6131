"""Keeping whatever else is in the scene out of the review's views."""

import slicer

# Marked on the node, so that a scene saved during a review also gets it back.
_HIDDEN = "ProsRegNet.HiddenForReview"


def hide() -> None:
    """By default a segmentation or point list shows in every view, where it would pass for this patient's."""
    for display in slicer.util.getNodesByClass("vtkMRMLDisplayNode"):
        node = display.GetDisplayableNode()
        is_data = node and not node.IsA("vtkMRMLVolumeNode") and not node.GetHideFromEditors()
        if is_data and display.GetVisibility() and display.GetNumberOfViewNodeIDs() == 0:
            display.SetAttribute(_HIDDEN, "true")
            display.SetVisibility(False)


def show_again() -> None:
    for display in slicer.util.getNodesByClass("vtkMRMLDisplayNode"):
        if display.GetAttribute(_HIDDEN):
            display.RemoveAttribute(_HIDDEN)
            display.SetVisibility(True)
