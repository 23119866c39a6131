"""Random views of an MR and ultrasound pair, with the targets that the networks learn from them."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from prosregnet.geometry.affine import Array
from prosregnet.networks.trus.gland_fields import (
    CUBE_SPACING_MM,
    CUBE_VOXELS,
    FIELD_SPACING_MM,
    FIELD_VOXELS,
    along_each_axis,
    blur_cubes,
    centred_points_mm,
    typical_gland_mm,
)
from prosregnet.networks.trus.tre_regressor import MAX_ERROR_MM, PAIR_SPACING_MM, PAIR_VOXELS
from prosregnet.training.trus.cases import LabelledScan, TrainingPair
from prosregnet.trus.pose import QUARTER_TURNS, perturbed
from prosregnet.trus.working.resolution import WORKING_SPACING_MM
from prosregnet.trus.working.sampling import as_tensor

_CUBE_POINTS_MM = centred_points_mm(CUBE_VOXELS, CUBE_SPACING_MM)
_FIELD_POINTS_MM = centred_points_mm(FIELD_VOXELS, FIELD_SPACING_MM)
_PAIR_POINTS_MM = centred_points_mm(PAIR_VOXELS, PAIR_SPACING_MM)


class View(NamedTuple):
    cube: Tensor
    expected_distance_mm: Tensor
    distance_mm: Tensor
    position_mm: Tensor


def field_view(pair: TrainingPair, rng: np.random.Generator, *, of_mr: bool, upright: bool = True) -> View:
    """A cube near the gland: shifted, tilted, stretched, bent and perhaps mirrored.

    One that is not `upright` is turned over, or now and then shows the other modality.
    """
    swapped = not upright and rng.random() < 0.15
    scan = pair.mr if of_mr != swapped else pair.trus
    mirror, stretch = _mirror(rng), _stretch(rng)
    tilt, mr_tilt = _tilt(rng, 6) @ mirror, _tilt(rng, 4) @ mirror
    if not upright and not swapped:
        tilt = tilt @ QUARTER_TURNS[rng.integers(1, len(QUARTER_TURNS))]
    gland_mm = rng.normal(0, rng.choice([3, 5, 12] if of_mr else [3, 4, 8]), 3)
    points_lps = _bent(scan, _CUBE_POINTS_MM, stretch[:, None] * tilt, rng, gland_mm)
    offsets_mm = scan.tensor(_FIELD_POINTS_MM) - scan.tensor(gland_mm)
    if scan is pair.mr:  # a clinical MR goes on beyond the training scans' edges
        cube = scan.intensity(points_lps, "reflection" if rng.random() < 0.6 else "zeros")
    else:
        cube = _other_sweep(scan, points_lps, rng) if rng.random() < 0.3 else scan.intensity(points_lps)
    cube = _vary_appearance(cube, rng)

    size = float(np.cbrt(stretch.prod()))
    distance_mm = scan.distance_mm(_halved(points_lps), "border") / size
    if of_mr:
        return View(cube, scan.tensor(typical_gland_mm()), distance_mm, offsets_mm)
    # The gland to look for is varied a little on its own, so that its shape cannot identify the patient.
    shape = (stretch * np.exp(rng.normal(0, 0.03, 3)))[:, None] * mr_tilt
    expected_mm = pair.mr.distance_mm(_bent(pair.mr, _FIELD_POINTS_MM, shape, rng), "border") / size
    to_mr_view = (pair.mr.grid.direction @ mr_tilt).T @ pair.mr_to_trus[:3, :3].T @ pair.trus.grid.direction @ tilt
    return View(cube, expected_mm, distance_mm, offsets_mm @ scan.tensor(to_mr_view).T)


def sweep_view(pair: TrainingPair, rng: np.random.Generator) -> Tensor:
    """An upright ultrasound about its gland, mostly with other ends, so that only anatomy tells apex from base."""
    linear = _stretch(rng)[:, None] * _tilt(rng, 6) @ _mirror(rng)
    points_lps = _bent(pair.trus, _CUBE_POINTS_MM, linear, rng, rng.normal(0, 4, 3))
    cube = _other_sweep(pair.trus, points_lps, rng) if rng.random() < 0.7 else pair.trus.intensity(points_lps)
    return _vary_appearance(cube, rng)


def overlaid_view(pair: TrainingPair, rng: np.random.Generator) -> tuple[Tensor, float]:
    """Both scans about the MR gland under one of the paper's perturbations, and that perturbation's error."""
    error_mm = rng.uniform(0, MAX_ERROR_MM)
    pose = pair.mr.tensor(perturbed(pair.mr_to_trus, pair.surface_mr, error_mm, rng))
    stretch = _stretch(rng)
    points_mr = _bent(pair.mr, _PAIR_POINTS_MM, stretch[:, None] * _tilt(rng, 4) @ _mirror(rng), rng)
    points_trus = torch.addmm(pose[:3, 3:], pose[:3, :3], points_mr.flatten(0, 2).T)
    cubes = pair.mr.intensity(points_mr), pair.trus.intensity(points_trus.T.view_as(points_mr))
    return torch.stack([_vary_appearance(cube, rng) for cube in cubes]), error_mm / float(np.cbrt(stretch.prod()))


def _other_sweep(scan: LabelledScan, points_lps: Tensor, rng: np.random.Generator) -> Tensor:
    """The scan cut short or drawn out at each face, since the training sweeps all end close to the gland."""
    to_index = scan.tensor(scan.grid.lps_to_index)
    index = torch.addmm(to_index[:3, 3:], to_index[:3, :3], points_lps.flatten(0, 2).T)
    before, beyond = rng.uniform(-9, 15, (2, 3, 1)) / WORKING_SPACING_MM
    inside = torch.minimum(index + scan.tensor(before), scan.tensor(np.array(scan.grid.size)[:, None] + beyond) - index)
    cube = scan.intensity(points_lps, "border")
    return cube * inside.amin(dim=0).clamp(0, 1).view_as(cube)


def _mirror(rng: np.random.Generator) -> Array:
    return np.diag([rng.choice([-1.0, 1.0]), 1.0, 1.0])


def _stretch(rng: np.random.Generator) -> Array:
    return np.exp(rng.normal(0, 0.07) + rng.normal(0, 0.05, 3))


def _tilt(rng: np.random.Generator, spread_deg: float) -> Array:
    return np.asarray(Rotation.from_rotvec(rng.normal(0, spread_deg, 3), degrees=True).as_matrix())


def _bent(
    scan: LabelledScan, offsets_mm: Tensor, linear: Array, rng: np.random.Generator, gland_mm: Array | None = None
) -> Tensor:
    """Where a view's voxels lie in the scan, with the gland at `gland_mm` from the view's centre."""
    linear = scan.grid.direction @ linear
    centre_lps = scan.centre_lps if gland_mm is None else scan.centre_lps - linear @ gland_mm
    # Coordinates go first in memory, which is several times faster than rows of three.
    points = torch.addmm(scan.tensor(centre_lps)[:, None], scan.tensor(linear), scan.tensor(offsets_mm).flatten(0, 2).T)
    bend_mm = rng.uniform(0, 2) * _smooth_noise(rng, 3, 4, len(offsets_mm), points.device)
    return (points.view_as(bend_mm) + bend_mm).movedim(0, -1)


def _halved(values: Tensor) -> Tensor:
    return (values[::2, ::2, ::2] + values[1::2, 1::2, 1::2]) / 2


def _smooth_noise(rng: np.random.Generator, channels: int, knots: int, voxels: int, device: torch.device) -> Tensor:
    """Fields of about unit spread that vary slowly across a cube, shaped ``[channels, z, y, x]``."""
    basis = torch.softmax(-2 * (torch.arange(knots)[:, None] - torch.linspace(0, knots - 1, voxels)) ** 2, dim=0)
    return along_each_axis(
        as_tensor(rng.normal(0, 2, (channels, knots, knots, knots)), device), basis.to(device) + 1e-6
    )


def _vary_appearance(cube: Tensor, rng: np.random.Generator) -> Tensor:
    """Another scanner's contrast curve, shading, blur and noise."""
    cube = torch.log(cube.clamp(min=1e-4)) * float(np.exp(rng.normal(0, 0.25)))
    cube = torch.exp(cube + rng.uniform(0, 0.25) * _smooth_noise(rng, 1, 5, cube.shape[-1], cube.device)[0])
    if rng.random() < 0.5:
        blurred = blur_cubes(cube, rng.uniform(0.4, 0.9))
        cube = torch.lerp(cube, blurred, rng.uniform(-1, 1))  # a negative share sharpens
    noise = as_tensor(rng.random(cube.shape, dtype=np.float32), cube.device) - 0.5
    return cube + noise * (cube.mean() * rng.uniform(0, 0.05))
