"""Transform nodes. The core's transforms run from fixed to moving points in LPS; the moving node is the child."""

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from prosregnet.geometry.affine import Array, affine_from
from prosregnet.geometry.fields import Field
from prosregnet.scene.frames import LPS_TO_RAS, RAS_TO_LPS, read_matrix, vtk_matrix
from prosregnet.scene.state import Node

LINEAR = "vtkMRMLLinearTransformNode"
GRID = "vtkMRMLGridTransformNode"


def fixed_to_moving_lps(node: Node) -> Array:
    matrix: Array = RAS_TO_LPS @ np.linalg.inv(read_matrix(node.GetMatrixTransformToParent)) @ LPS_TO_RAS
    return matrix


def set_fixed_to_moving_lps(node: Node, matrix: Array) -> None:
    node.SetMatrixTransformToParent(vtk_matrix(LPS_TO_RAS @ np.linalg.inv(matrix) @ RAS_TO_LPS))


def set_field_lps(node: Node, field: Field) -> None:
    """Make a `GRID` node the fixed to moving transform of a field whose lattice is of cubes."""
    node_to_ras = LPS_TO_RAS @ field.node_to_frame
    shifts = vtk.vtkImageData()
    shifts.SetDimensions(*field.shifts.shape[2::-1])
    shifts.SetOrigin(*node_to_ras[:3, 3])
    shifts.SetSpacing(*[field.spacing] * 3)
    shifts.GetPointData().SetScalars(numpy_to_vtk(field.shifts.reshape(-1, 3) @ LPS_TO_RAS[:3, :3], deep=True))
    transform = slicer.vtkOrientedGridTransform()
    transform.SetGridDirectionMatrix(vtk_matrix(affine_from(node_to_ras[:3, :3] / field.spacing)))
    transform.SetDisplacementGridData(shifts)
    transform.SetInterpolationModeToLinear()
    node.SetAndObserveTransformFromParent(transform)


def show_rigid_handles(node: Node, visible: bool) -> None:
    """Handles in every view that move and turn, but cannot scale."""
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    display.SetEditorScalingEnabled(False)
    display.SetEditorScalingSliceEnabled(False)
    display.SetEditorTranslationSliceEnabled(True)
    display.SetEditorRotationSliceEnabled(True)
    display.SetEditorVisibility(visible)
