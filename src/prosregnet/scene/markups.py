"""Point lists."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import slicer

from prosregnet.geometry.affine import Array
from prosregnet.scene.frames import lps_from_ras, ras_from_lps
from prosregnet.scene.state import Node

POINTS = "vtkMRMLMarkupsFiducialNode"


def _placed(node: Node) -> list[int]:
    # While placing, the list also holds a preview point that follows the mouse.
    every = range(node.GetNumberOfControlPoints())
    return [index for index in every if node.GetNthControlPointPositionStatus(index) == node.PositionDefined]


def points_lps(node: Node) -> Array:
    """The placed points as they are seen, with parent transforms applied, shaped (n, 3)."""
    return lps_from_ras(np.reshape([node.GetNthControlPointPositionWorld(index) for index in _placed(node)], (-1, 3)))


def own_points_lps(node: Node) -> Array:
    """The placed points in the list's own frame, whatever its parent transforms."""
    return lps_from_ras(np.reshape([node.GetNthControlPointPosition(index) for index in _placed(node)], (-1, 3)))


def point_labels(node: Node) -> list[str]:
    return [node.GetNthControlPointLabel(index) for index in _placed(node)]


def set_points(node: Node, points: Array, labels: Sequence[str] = ()) -> None:
    """Make the list hold these LPS points, as they are seen. They are numbered unless labels are given."""
    with slicer.util.NodeModify(node):
        while node.GetNumberOfControlPoints() > len(points):
            node.RemoveNthControlPoint(node.GetNumberOfControlPoints() - 1)
        for index, point in enumerate(ras_from_lps(np.reshape(points, (-1, 3)))):
            if index == node.GetNumberOfControlPoints():
                node.AddControlPoint(0.0, 0.0, 0.0)
            node.SetNthControlPointPositionWorld(index, *point)
            node.SetNthControlPointLabel(index, labels[index] if labels else str(index + 1))


def set_colour(node: Node, colour: Sequence[float]) -> None:
    node.GetDisplayNode().SetSelectedColor(*colour)
    node.GetDisplayNode().SetColor(*colour)


def write_words(
    node: Node, places_lps: Array, words: Sequence[str], colour: Sequence[float] = (1, 1, 1), size: float = 4.5
) -> None:
    """Make the list show these words, with no point to see or move."""
    node.SetLocked(True)
    set_points(node, places_lps, words)
    set_colour(node, colour)
    display = node.GetDisplayNode()
    display.SetGlyphScale(0.1)
    display.SetTextScale(size)
    display.SetOccludedVisibility(True)
    display.SetOccludedOpacity(1)


def start_placing(node: Node) -> None:
    """The user's next click in a view adds one point to the list."""
    selection, interaction = _selection(node.GetScene()), interaction_node(node.GetScene())
    selection.SetReferenceActivePlaceNodeClassName(node.GetClassName())
    selection.SetActivePlaceNodeID(node.GetID())
    interaction.SetPlaceModePersistence(0)
    interaction.SetCurrentInteractionMode(interaction.Place)


def being_placed(scene: Any) -> Node | None:
    interaction = interaction_node(scene)
    is_placing = interaction.GetCurrentInteractionMode() == interaction.Place
    return scene.GetNodeByID(_selection(scene).GetActivePlaceNodeID() or "") if is_placing else None


def stop_placing(scene: Any) -> None:
    if being_placed(scene):
        interaction_node(scene).SwitchToViewTransformMode()


def interaction_node(scene: Any) -> Node:
    return scene.GetNodeByID("vtkMRMLInteractionNodeSingleton")


def _selection(scene: Any) -> Node:
    return scene.GetNodeByID("vtkMRMLSelectionNodeSingleton")
