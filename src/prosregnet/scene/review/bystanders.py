"""Keeping whatever else is in the scene out of the review's views."""

import slicer


class Bystanders:
    """By default a segmentation or point list shows in every view, where it would pass for this patient's."""

    def __init__(self) -> None:
        self._hidden = [
            display
            for node in slicer.util.getNodesByClass("vtkMRMLDisplayableNode")
            if not node.IsA("vtkMRMLVolumeNode") and not node.GetHideFromEditors()
            for display in map(node.GetNthDisplayNode, range(node.GetNumberOfDisplayNodes()))
            if display and display.GetVisibility() and display.GetNumberOfViewNodeIDs() == 0
        ]
        for display in self._hidden:
            display.SetVisibility(False)

    def show_again(self) -> None:
        for display in self._hidden:
            display.SetVisibility(True)
