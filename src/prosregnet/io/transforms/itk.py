"""Transforms in ITK's files, which Slicer also reads and writes."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from prosregnet.errors import InputError
from prosregnet.geometry.affine import affine_from
from prosregnet.geometry.fields import Field
from prosregnet.geometry.transform import Transform
from prosregnet.io.volumes.volume import ITK_FILES

_HEADER_BYTES = 2**16


def transform_to_sitk(transform: Transform) -> sitk.Transform:
    """An affine, or `CompositeTransform([affine, field])`, in which ITK applies the field first."""
    # As a matrix, because Euler angles lose precision at the quarter turns that a sideways probe needs.
    affine = sitk.AffineTransform(transform.affine[:-1, :-1].ravel().tolist(), transform.affine[:-1, -1].tolist())
    if not (field := transform.field):
        return affine
    axes = field.node_to_frame[:-1, :-1]
    spacing = np.linalg.norm(axes, axis=0)
    shifts = sitk.GetImageFromArray(field.shifts.astype(np.float64), isVector=True)
    shifts.SetOrigin(field.origin.tolist())
    shifts.SetSpacing(spacing.tolist())
    shifts.SetDirection((axes / spacing).ravel().tolist())
    return sitk.CompositeTransform([affine, sitk.DisplacementFieldTransform(shifts)])


def write_transform(transform: Transform, path: Path) -> None:
    """A full disk raises OSError."""
    # There, ITK cuts a text file short without a word, and HDF5 crashes the process. So try the room first.
    path.write_bytes(bytes(_HEADER_BYTES + 8 * (transform.field.shifts.size if transform.field else 0)))
    with ITK_FILES:
        sitk.WriteTransform(transform_to_sitk(transform), str(path))


def read_sitk_transform(path: Path, dimensions: int) -> sitk.Transform:
    """A transform of any kind that ITK knows."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such transform file. Check the path.")
    try:
        with ITK_FILES:
            transform: sitk.Transform = sitk.ReadTransform(str(path))
    except RuntimeError as error:
        raise InputError(
            f"{path} is damaged, or is not a transform. Save it again, from Slicer or ITK as .tfm or .h5."
        ) from error
    # ITK reads a text file that lacks either line as the identity.
    if path.suffix.lower() in (".tfm", ".txt"):
        keys = [line.partition(b":")[0].strip() for line in path.read_bytes().splitlines()]
        if not 0 < keys.count(b"Parameters") == keys.count(b"FixedParameters"):
            raise InputError(f"{path} is cut short: it needs Parameters and FixedParameters. Save it again.")
    if transform.GetDimension() != dimensions:
        raise InputError(f"{path} is a {transform.GetDimension()}D transform. Give a {dimensions}D one.")
    return transform


def read_transform(path: Path, dimensions: int) -> Transform:
    """What `write_transform` wrote, or any linear ITK transform."""
    saved, field = read_sitk_transform(path, dimensions).Downcast(), None
    if isinstance(saved, sitk.CompositeTransform) and saved.GetNumberOfTransforms() == 2:
        first, last = (saved.GetNthTransform(index).Downcast() for index in (0, 1))
        if isinstance(last, sitk.DisplacementFieldTransform):
            shifts = last.GetDisplacementField()
            axes = np.reshape(shifts.GetDirection(), (dimensions, dimensions)) * shifts.GetSpacing()
            saved, field = first, Field(affine_from(axes, shifts.GetOrigin()), sitk.GetArrayFromImage(shifts))
    origin, *tips = np.array([saved.TransformPoint(each) for each in np.eye(dimensions + 1, dimensions, -1).tolist()])
    affine = affine_from((np.array(tips) - origin).T, origin)
    if not (saved.IsLinear() and np.isfinite(affine).all() and np.linalg.cond(affine[:-1, :-1]) < 1e9):
        raise InputError(f"{path} bends or flattens. Give an affine transform, or the transform of a result.")
    return Transform(affine, field)


def read_rigid(path: Path) -> Transform:
    transform = read_transform(path, 3)
    if not transform.is_rigid:
        raise InputError(f"{path} scales, mirrors or bends. Give a rigid transform, which only turns and shifts.")
    return transform
