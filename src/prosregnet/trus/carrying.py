"""Targets and cores, as points or as masks, taken from one scan to the other."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from prosregnet.geometry.affine import Array, apply_affine
from prosregnet.geometry.fields import Field
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.transform import Transform
from prosregnet.io.transforms.itk import transform_to_sitk
from prosregnet.io.volumes.volume import Volume, resample


@dataclass(frozen=True, eq=False)
class Marks:
    """Named places on one scan, and the mask whose pieces they are the centres of, if they came from one."""

    names: list[str]
    points_lps: Array
    mask: Volume | None = None


def centres_of(mask: Volume, name: str) -> Marks:
    """The largest piece comes first."""
    pieces, count = ndimage.label(mask.array, np.ones((3, 3, 3)))
    by_size = 1 + np.argsort(-np.bincount(pieces.ravel())[1:], kind="stable")
    index = np.reshape(ndimage.center_of_mass(mask.array, pieces, by_size), (-1, 3))[:, ::-1]
    return Marks([f"{name} {number + 1}" for number in range(count)], apply_affine(mask.grid.index_to_lps, index), mask)


def onto_mr(on_trus: Volume, mr_to_trus: Transform, mr_grid: VolumeGrid) -> Volume:
    """A picture, or a mask if its voxels are booleans."""
    if on_trus.array.dtype != bool:
        return Volume(resample(on_trus, mr_grid, nearest=False, transform=transform_to_sitk(mr_to_trus)), mr_grid)
    shares = onto_mr(Volume(on_trus.array.astype(np.float32), on_trus.grid), mr_to_trus, mr_grid)
    return Volume(shares.array >= 0.5, mr_grid)


def onto_trus(on_mr: Volume, mr_to_trus: Transform, trus_grid: VolumeGrid) -> Volume:
    return onto_mr(on_mr, _reversed(mr_to_trus), trus_grid)


def is_within(grid: VolumeGrid, points_lps: Array) -> Array:
    index = apply_affine(grid.lps_to_index, points_lps)
    return np.asarray(((index >= -0.5) & (index <= np.array(grid.size) - 0.5)).all(axis=-1))


def _reversed(transform: Transform) -> Transform:
    """Exact at the field's nodes, and within a fraction of a voxel between them."""
    if not (field := transform.field):
        return Transform(np.linalg.inv(transform.affine))
    shifts = (field.move_back(field.nodes) - field.nodes) @ transform.affine[:3, :3].T
    return Transform(np.linalg.inv(transform.affine), Field(transform.affine @ field.node_to_frame, shifts))
