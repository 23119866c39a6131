"""After RAPSODI (Rusu et al. 2020): rigid and affine fits of the masks, then a B-spline on Mattes information."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Self

import cv2
import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.geometry.outlines import mask_of
from prosregnet.geometry.square import pixel_to_square
from prosregnet.histology.inputs.preparation import Pair, Square
from prosregnet.histology.methods.interface import SquareMap

_MASK_SIDE = 48
_PICTURE_SIDE = 96
_MASK_BLUR_PX = 1.0
_GLAND_AREA = 1000.0
_MASK_RATE = 0.03
_MASK_STEPS = 40
_MESH = 4
_SPLINE_STEPS = 10
_HISTOGRAM_BINS = 24
# A cubic B-spline cannot fold while no coefficient exceeds 0.4 of its spacing (Choi and Lee 2000).
_FOLD_FREE_FRACTION = 0.4
# ITK crashes now and then when two threads register at once, as a cohort's would.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class _Images:
    """A square in a frame where its gland has its true shape, a standard area, and its centroid at the origin."""

    square_to_frame: Array
    mask: sitk.Image
    picture: sitk.Image | None
    intact: sitk.Image | None

    @classmethod
    def of(cls, square: Square) -> Self:
        scales = math.sqrt(_GLAND_AREA / square.gland.area) * square.aspect ** np.array([0.5, -0.5])
        square_to_frame = affine_from(np.diag(scales), -scales * square.gland.centroid.coords[0])

        def image(values: Array, side: int) -> sitk.Image:
            result = sitk.GetImageFromArray(cv2.resize(values, (side, side), interpolation=cv2.INTER_AREA))
            pixel_to_frame = square_to_frame @ pixel_to_square(side)
            result.SetSpacing(pixel_to_frame.diagonal()[:2].tolist())
            result.SetOrigin(pixel_to_frame[:2, 2].tolist())
            return result

        mask = cv2.GaussianBlur(square.mask, (0, 0), _MASK_BLUR_PX * len(square.mask) / _MASK_SIDE)
        picture = intact = None
        if square.picture is not None:
            # Lifted off the black ground, so that dark tissue is not mistaken for it.
            picture = image(square.masked.mean(axis=2) + square.mask, _PICTURE_SIDE)
        if not square.torn.is_empty:
            torn = mask_of(square.torn, (_PICTURE_SIDE, _PICTURE_SIDE), pixel_to_square(_PICTURE_SIDE))
            intact = image((~torn).astype(np.uint8), _PICTURE_SIDE)
        return cls(square_to_frame, image(mask, _MASK_SIDE), picture, intact)


class Rapsodi:
    """With `stack`, each section starts from its rigid fit to its neighbour, outward from the middle one."""

    model = None

    def __init__(self, weights: Path | None, *, stack: bool) -> None:
        if weights:
            raise InputError("rapsodi takes no weights. Leave them out, or choose a learned method.")
        self._stack = stack

    def estimate(self, pairs: Sequence[Pair]) -> list[SquareMap]:
        slices, sections = [_Images.of(pair.mri) for pair in pairs], [_Images.of(pair.section) for pair in pairs]
        with _ONE_AT_A_TIME:
            angles = _stack_angles(slices, sections) if self._stack else [0.0] * len(pairs)
            return list(map(_register, slices, sections, angles))


def _stack_angles(slices: Sequence[_Images], sections: Sequence[_Images]) -> list[float]:
    """Each section's turn from the MRI, in radians, when the sections are stacked and the stack is turned as one."""
    turns = [_fit_rigid(lower, upper, 0.0).GetAngle() for lower, upper in pairwise(sections)]
    in_stack, middle = np.cumsum([0.0, *turns]), len(sections) // 2
    angles: list[float] = (
        in_stack - in_stack[middle] + _fit_rigid(slices[middle], sections[middle], 0.0).GetAngle()
    ).tolist()
    return angles


def _register(fixed: _Images, moving: _Images, angle: float) -> SquareMap:
    rigid = _fit_rigid(fixed, moving, angle)
    affine = sitk.AffineTransform(rigid.GetMatrix(), rigid.GetTranslation())
    _fit_masks(fixed, moving, affine)
    spline = _fit_spline(fixed, moving, affine)

    lattices = spline.GetCoefficientImages()
    coefficients = [sitk.GetArrayFromImage(each) for each in lattices]
    frame_to_lattice = np.linalg.inv(affine_from(np.diag(lattices[0].GetSpacing()), lattices[0].GetOrigin()))
    matrix = affine_from(np.reshape(affine.GetMatrix(), (2, 2)), affine.GetTranslation())
    to_section = np.linalg.inv(moving.square_to_frame) @ matrix
    return SquareMap(partial(_mapped, fixed.square_to_frame, frame_to_lattice, coefficients, to_section))


def _mapped(
    to_frame: Array, frame_to_lattice: Array, coefficients: list[Array], to_section: Array, points: Array
) -> Array:
    # ITK's own spline drops to zero at the edge of its domain. This one fades out.
    in_frame = apply_affine(to_frame, points)
    rows_columns = apply_affine(frame_to_lattice, in_frame).T[::-1]
    shifts = [
        ndimage.map_coordinates(each, rows_columns, mode="grid-constant", prefilter=False) for each in coefficients
    ]
    return apply_affine(to_section, in_frame + np.column_stack(shifts))


def _registration(moving: _Images, transform: sitk.Transform) -> sitk.ImageRegistrationMethod:
    registration = sitk.ImageRegistrationMethod()
    # Sums over several threads depend on their number, and the optimiser would magnify that.
    registration.SetNumberOfWorkUnits(1)
    registration.SetInterpolator(sitk.sitkLinear)
    registration.SetInitialTransform(transform, inPlace=True)
    registration.SetMetricAsMeanSquares()
    registration.SetMetricUseFixedImageGradientFilter(False)
    registration.SetMetricUseMovingImageGradientFilter(False)
    if moving.intact is not None:
        registration.SetMetricMovingMask(moving.intact)
    return registration


def _fit_rigid(fixed: _Images, moving: _Images, angle: float) -> sitk.Euler2DTransform:
    rigid = sitk.Euler2DTransform((0.0, 0.0), angle)
    _fit_masks(fixed, moving, rigid)
    return rigid


def _fit_masks(fixed: _Images, moving: _Images, transform: sitk.Transform) -> None:
    registration = _registration(moving, transform)
    registration.SetOptimizerAsRegularStepGradientDescent(
        learningRate=_MASK_RATE,
        minStep=_MASK_RATE / 50,
        numberOfIterations=_MASK_STEPS,
        gradientMagnitudeTolerance=1e-8,
    )
    registration.SetOptimizerScalesFromPhysicalShift()
    registration.Execute(fixed.mask, moving.mask)


def _fit_spline(fixed: _Images, moving: _Images, affine: sitk.Transform) -> sitk.BSplineTransform:
    spline = sitk.BSplineTransformInitializer(fixed.mask, [_MESH, _MESH])
    limit = _FOLD_FREE_FRACTION * min(spline.GetCoefficientImages()[0].GetSpacing())
    registration = _registration(moving, spline)
    registration.SetMovingInitialTransform(affine)
    # Stopping early keeps the spline from chasing chance likenesses between the two modalities.
    registration.SetOptimizerAsLBFGSB(
        gradientConvergenceTolerance=1e-8, numberOfIterations=_SPLINE_STEPS, lowerBound=-limit, upperBound=limit
    )
    if moving.picture is None:
        registration.Execute(fixed.mask, moving.mask)
    else:
        registration.SetMetricAsMattesMutualInformation(_HISTOGRAM_BINS)
        registration.Execute(fixed.picture, moving.picture)
    return spline


def load(device: str, weights: Path | None) -> Rapsodi:
    return Rapsodi(weights, stack=False)
