"""`transforms/ID.h5`: an ITK composite from MRI LPS to section pixels and millimetres off the slice."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from prosregnet.errors import InputError
from prosregnet.geometry.affine import affine_from
from prosregnet.geometry.fields import Field
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.planes import SlicePlane
from prosregnet.geometry.section_transform import SectionTransform
from prosregnet.io.volumes.volume import ITK_FILES, Volume, from_sitk, to_sitk

_IN_PLANE = np.ix_([0, 1, 3], [0, 1, 3])


def write_section_transform(transform: SectionTransform, thickness_mm: float, path: Path) -> None:
    plane, field = transform.plane, transform.field
    plane_to_section = np.eye(4)
    plane_to_section[_IN_PLANE] = transform.affine
    matrix = plane_to_section @ plane.lps_to_plane
    affine = sitk.AffineTransform(matrix[:3, :3].ravel().tolist(), matrix[:3, 3].tolist())

    # ITK gives no shift outside a field, so one layer would fail silently just off the plane.
    layers = np.stack([field.shifts_mm @ plane.plane_to_lps[:3, :2].T] * 3)
    spacing = np.diag([field.spacing_mm, field.spacing_mm, thickness_mm])
    grid = VolumeGrid(layers.shape[2::-1], plane.plane_to_lps @ affine_from(spacing, [*field.origin_mm, -thickness_mm]))
    shifts = sitk.DisplacementFieldTransform(to_sitk(Volume(layers, grid)))
    with ITK_FILES:
        sitk.WriteTransform(sitk.CompositeTransform([affine, shifts]), str(path))


def read_section_transform(path: Path, plane: SlicePlane) -> SectionTransform:
    try:
        with ITK_FILES:
            composite = sitk.CompositeTransform(sitk.ReadTransform(str(path)))
        affine = composite.GetNthTransform(0)
        shifts = composite.GetNthTransform(1)
        layers = from_sitk(shifts.GetDisplacementField())
    except (RuntimeError, AttributeError) as error:
        raise InputError(f"{path} is missing or damaged. Register the case again.") from error
    matrix = affine_from(np.reshape(affine.GetMatrix(), (3, 3)), affine.GetTranslation()) @ plane.plane_to_lps
    origin_mm, spacing_mm = plane.from_lps(layers.grid.origin_lps), float(layers.grid.spacing_mm[0])
    field = Field(origin_mm, spacing_mm, layers.array[1] @ plane.plane_to_lps[:3, :2])
    return SectionTransform(plane, matrix[_IN_PLANE], field)
