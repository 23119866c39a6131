"""A transform between slides as a two-dimensional ITK file: fixed pixels to moving pixels."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from prosregnet.errors import InputError
from prosregnet.geometry.affine import fit_affine
from prosregnet.geometry.slide_transform import PixelField, SlideTransform


def write_slide_transform(transform: SlideTransform, path: Path) -> None:
    """An affine, or `CompositeTransform([affine, field])`, in which ITK applies the field first."""
    saved = sitk.AffineTransform(transform.affine[:2, :2].ravel().tolist(), transform.affine[:2, 2].tolist())
    if warp := transform.warp:
        field = sitk.GetImageFromArray(warp.displacements.astype(np.float64), isVector=True)
        field.SetOrigin(warp.origin_xy)
        field.SetSpacing((warp.spacing, warp.spacing))
        saved = sitk.CompositeTransform([saved, sitk.DisplacementFieldTransform(field)])
    sitk.WriteTransform(saved, str(path))


def read_slide_transform(path: Path) -> SlideTransform:
    """What `write_slide_transform` wrote, or any two-dimensional linear ITK transform."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such transform. Check the path.")
    try:
        saved = sitk.ReadTransform(str(path)).Downcast()
    except RuntimeError as error:
        raise InputError(f"{path} is damaged, or is not an ITK transform. Save it again.") from error
    warp = None
    if isinstance(saved, sitk.CompositeTransform) and saved.GetNumberOfTransforms() == 2:
        linear, last = (saved.GetNthTransform(index).Downcast() for index in (0, 1))
        if isinstance(last, sitk.DisplacementFieldTransform) and last.GetDimension() == 2:
            field = last.GetDisplacementField()
            if field.GetDirection() == (1, 0, 0, 1) and len(set(field.GetSpacing())) == 1:
                saved, warp = (
                    linear,
                    PixelField(sitk.GetArrayFromImage(field), field.GetOrigin(), field.GetSpacing()[0]),
                )
    if saved.GetDimension() == 2 and saved.IsLinear():
        probes = np.array([[0.0, 0.0], [1e4, 0.0], [0.0, 1e4]])
        affine = fit_affine(probes, np.array([saved.TransformPoint(probe) for probe in probes.tolist()]))
        if 1e-6 < abs(np.linalg.det(affine)) < 1e6:
            return SlideTransform(affine, warp)
    raise InputError(f"{path} is not a transform between slides. Give a 2D affine, or a slide result's transform.h5.")
