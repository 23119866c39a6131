"""Rigid transforms in ITK's files, which Slicer also reads and writes."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, affine_from
from prosregnet.io.volumes.sources import read_transform


def is_rigid(matrix: Array) -> bool:
    linear = matrix[:3, :3]
    if not np.isfinite(matrix).all():
        return False
    return bool(np.allclose(linear.T @ linear, np.eye(3), atol=2e-3) and np.linalg.det(linear) > 0)


def read_rigid(path: Path) -> Array:
    """The 4 × 4 matrix, in LPS, of any ITK transform that only turns and shifts."""
    transform = read_transform(path)
    origin, *tips = np.array([transform.TransformPoint(point.tolist()) for point in np.eye(4, 3, -1)])
    matrix = affine_from((np.array(tips) - origin).T, origin)
    if not transform.IsLinear() or not is_rigid(matrix):
        raise InputError(f"{path} scales, mirrors or bends. Give a rigid transform, which only turns and shifts.")
    return matrix


def rigid_to_sitk(matrix: Array) -> sitk.Transform:
    # As a matrix, because Euler angles lose precision at the quarter turns that a sideways probe needs.
    return sitk.AffineTransform(matrix[:3, :3].ravel().tolist(), matrix[:3, 3].tolist())


def write_rigid(matrix: Array, path: Path) -> None:
    sitk.WriteTransform(rigid_to_sitk(matrix), str(path))
