"""Transform nodes. The core's transforms run from fixed to moving points in LPS; the moving node is the child."""

import numpy as np

from prosregnet.geometry.affine import Array
from prosregnet.scene.frames import LPS_TO_RAS, RAS_TO_LPS, read_matrix, vtk_matrix
from prosregnet.scene.state import Node

LINEAR = "vtkMRMLLinearTransformNode"


def fixed_to_moving_lps(node: Node) -> Array:
    matrix: Array = RAS_TO_LPS @ np.linalg.inv(read_matrix(node.GetMatrixTransformToParent)) @ LPS_TO_RAS
    return matrix


def set_fixed_to_moving_lps(node: Node, matrix: Array) -> None:
    node.SetMatrixTransformToParent(vtk_matrix(LPS_TO_RAS @ np.linalg.inv(matrix) @ RAS_TO_LPS))


def show_rigid_handles(node: Node, visible: bool) -> None:
    """Handles in every view that move and turn, but cannot scale."""
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    display.SetEditorScalingEnabled(False)
    display.SetEditorScalingSliceEnabled(False)
    display.SetEditorTranslationSliceEnabled(True)
    display.SetEditorRotationSliceEnabled(True)
    display.SetEditorVisibility(visible)
