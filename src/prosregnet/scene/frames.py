"""Between the scene's RAS and the core's LPS."""

from typing import Any

import numpy as np
import slicer
import vtk
from numpy.typing import ArrayLike

from prosregnet.geometry.affine import Array

LPS_TO_RAS = RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


def ras_from_lps(points: ArrayLike) -> Array:
    flipped: Array = np.asarray(points, dtype=float) * (-1, -1, 1)
    return flipped


lps_from_ras = ras_from_lps


def read_matrix(getter: Any) -> Array:
    """Call a VTK method that fills in a 4 × 4 matrix."""
    matrix = vtk.vtkMatrix4x4()
    getter(matrix)
    return np.asarray(slicer.util.arrayFromVTKMatrix(matrix))


def vtk_matrix(matrix: Array) -> Any:
    return slicer.util.vtkMatrixFromArray(matrix)
