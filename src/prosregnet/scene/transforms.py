"""Transform nodes. The core's transforms run from fixed to moving points in LPS; the moving node is the child."""

from pathlib import Path

import numpy as np
import slicer

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array
from prosregnet.scene.frames import LPS_TO_RAS, RAS_TO_LPS, read_matrix, vtk_matrix
from prosregnet.scene.state import Node

LINEAR = "vtkMRMLLinearTransformNode"


def fixed_to_moving_lps(node: Node) -> Array:
    matrix: Array = RAS_TO_LPS @ np.linalg.inv(read_matrix(node.GetMatrixTransformToParent)) @ LPS_TO_RAS
    return matrix


def set_fixed_to_moving_lps(node: Node, matrix: Array) -> None:
    node.SetMatrixTransformToParent(vtk_matrix(LPS_TO_RAS @ np.linalg.inv(matrix) @ RAS_TO_LPS))


def read_transform_file(node: Node, path: Path) -> None:
    """Fill a `vtkMRMLTransformNode` from an ITK file, with Slicer's own reader."""
    storage = slicer.vtkMRMLTransformStorageNode()
    storage.SetFileName(str(path))
    if not storage.ReadData(node):
        raise InputError(f"{path} is not a transform that Slicer can read.")


def show_rigid_handles(node: Node, visible: bool) -> None:
    """Handles in every view that move and turn, but cannot scale."""
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    display.SetEditorScalingEnabled(False)
    display.SetEditorScalingSliceEnabled(False)
    display.SetEditorTranslationSliceEnabled(True)
    display.SetEditorRotationSliceEnabled(True)
    display.SetEditorVisibility(visible)
