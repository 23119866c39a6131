"""A sharp MR and a speckled ultrasound of one made-up pelvis, a known rigid motion apart."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation
from scipy.special import expit

from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.geometry.transform import Transform
from prosregnet.io.tables.landmark_pairs import LANDMARK_COLUMNS
from prosregnet.io.tables.points import LPS_COLUMNS
from prosregnet.io.tables.spreadsheets import write_table
from prosregnet.io.transforms.itk import write_transform
from prosregnet.io.volumes.volume import Volume, write_volume
from prosregnet.phantoms.anatomy import Anatomy

_PROBE_RADIUS_MM = 9.0
_PROBE_BEHIND_GLAND_MM = 29.0
_FAN_HALF_ANGLE_DEG = 55.0
_FAN_DEPTH_MM = 66.0


@dataclass(frozen=True)
class FusionPhantom:
    """The phantom's files, and its true pose. The tumour is at the back of the patient's left side."""

    mr: Path
    mr_gland: Path
    trus: Path
    trus_gland: Path
    reference: Path
    landmarks: Path
    targets: Path
    mr_to_trus: Array
    tumour_lps: Array
    """On the MR."""


def write_fusion_phantom(folder: Path, seed: int = 0, *, trus_spacing_mm: float = 0.7) -> FusionPhantom:
    """Write a pair in the layout that `train trus` reads."""
    rng, anatomy = np.random.default_rng(seed), Anatomy(seed)
    # A probe tilts the gland forward, and the two scanners' origins have nothing to do with each other.
    rotation = Rotation.from_rotvec(rng.normal([-8, 0, 0], 3), degrees=True).as_matrix()
    mr_to_trus = affine_from(rotation, rng.uniform(30, 60, 3))
    gland_trus = mr_to_trus[:3, 3]
    mr_grid = _grid_about(rng.uniform(-6, 6, 3), (130, 130, 84), (0.7, 0.7, 3.0))
    trus_grid = _grid_about(gland_trus + rng.uniform([-5, -9, -6], [5, -3, 6]), (94, 70, 68), (trus_spacing_mm,) * 3)

    mr, mr_gland = _draw_mr(anatomy, _voxel_centres(mr_grid), rng)
    points = _voxel_centres(trus_grid)
    probe = gland_trus + np.array([rng.uniform(-2, 2), _PROBE_BEHIND_GLAND_MM, 0])
    trus, trus_gland = _draw_ultrasound(anatomy, apply_affine(np.linalg.inv(mr_to_trus), points), points - probe, rng)

    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{name}.nii.gz" for name in ("mr", "mr_gland", "trus", "trus_gland")]
    for path, array, grid in zip(paths, (mr, mr_gland, trus, trus_gland), [mr_grid] * 2 + [trus_grid] * 2, strict=True):
        write_volume(Volume(array, grid), path)
    reference, landmarks, targets = folder / "reference.tfm", folder / "landmarks.csv", folder / "targets.csv"
    write_transform(Transform(mr_to_trus), reference)
    marks = np.array([anatomy.tumour_centre_mm, [0, 5, -18], [0, -2, 18], [-12, -4, 4]])
    write_table(landmarks, LANDMARK_COLUMNS, np.hstack([marks, apply_affine(mr_to_trus, marks)]).round(3).tolist())
    write_table(targets, ["name", *LPS_COLUMNS], [["Tumour", *marks[0].tolist()]])
    return FusionPhantom(paths[0], paths[1], paths[2], paths[3], reference, landmarks, targets, mr_to_trus, marks[0])


def _grid_about(centre_lps: Array, extent_mm: tuple[float, ...], spacing_mm: tuple[float, ...]) -> VolumeGrid:
    size = np.round(np.divide(extent_mm, spacing_mm)).astype(int)
    return VolumeGrid(tuple(size.tolist()), affine_from(np.diag(spacing_mm), centre_lps - (size - 1) / 2 * spacing_mm))


def _voxel_centres(grid: VolumeGrid) -> Array:
    return apply_affine(grid.index_to_lps, np.moveaxis(np.indices(grid.shape)[::-1], 0, -1))


def _blob(lps: Array, centre: tuple[float, ...], radii: tuple[float, ...]) -> Array:
    reach = np.sqrt(sum(((lps[..., axis] - centre[axis]) / radii[axis]) ** 2 for axis in range(3)))
    return np.asarray(expit(2 * min(radii) * (1 - reach)))


def _paint(picture: Array, share: Array, value: Array | float) -> None:
    picture += (value - picture) * share


def _near_gland(lps: Array) -> Array:
    return np.asarray(_blob(lps, (0, 0, 0), (33, 27, 25)) > 0.5)


def _bladder(lps: Array) -> Array:
    return _blob(lps, (0, -16, 42), (32, 28, 22))


def _draw_mr(anatomy: Anatomy, lps: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    left, posterior, superior = np.moveaxis(lps, -1, 0)
    sideways = np.stack([np.abs(left), posterior, superior], axis=-1)
    picture = np.full(left.shape, 0.85)  # fat
    _paint(picture, _blob(sideways, (44, -4, -8), (14, 42, 48)), 0.15)  # obturator muscle
    sling = np.hypot(left, 0.6 * (posterior - 8)) - 25 - 0.45 * superior
    _paint(picture, expit(2 * (3.5 - np.abs(sling))) * expit(12 - superior) * expit(posterior + 20), 0.17)  # levator
    _paint(picture, _blob(sideways, (20, -42, -6), (19, 9, 20)), 0.55)  # pubic bone
    _paint(picture, _blob(lps, (0, 3, -30), (11, 13, 16)), 0.25)  # sphincter
    _paint(picture, _blob(sideways, (14, 15, 27), (13, 6, 8)), 0.7)  # seminal vesicles
    _paint(picture, _blob(lps, (0, -16, 42), (35, 31, 25)), 0.2)  # bladder wall
    _paint(picture, _bladder(lps), 1.0)
    _paint(picture, _blob(lps, (0, 31, 0), (15, 13, 70)), 0.25)  # rectal wall
    _paint(picture, _blob(lps, (0, 31, 8), (10, 8, 35)), 0.05)

    near, gland = _near_gland(lps), np.zeros(left.shape, bool)
    tissue = anatomy.at(lps[near])
    gland[near] = tissue.depth_mm > 0
    inside = (0.25 + 0.55 * tissue.glandular + 0.4 * tissue.urethra) * (1 - 0.6 * np.exp(-(tissue.depth_mm**2)))
    picture[near] += (inside - picture[near]) * expit(3 * tissue.depth_mm + 2)
    return np.abs(800 * (picture + rng.normal(0, 0.025, picture.shape))).astype(np.int16), gland


def _draw_ultrasound(anatomy: Anatomy, lps: Array, from_probe: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """`lps` says where each voxel lies in the MR, and `from_probe` where it lies from the probe's axis."""
    depth_mm = np.hypot(from_probe[..., 0], from_probe[..., 1]) - _PROBE_RADIUS_MM
    angle_deg = np.degrees(np.arctan2(np.abs(from_probe[..., 0]), -from_probe[..., 1]))
    sideways = np.concatenate([np.abs(lps[..., :1]), lps[..., 1:]], axis=-1)
    echo = np.full(depth_mm.shape, 0.8)
    _paint(echo, _blob(sideways, (42, -4, -8), (14, 42, 48)), 0.4)
    _paint(echo, _blob(lps, (0, 3, -28), (8, 9, 12)), 0.5)
    _paint(echo, _bladder(lps), 0.08)

    near, gland = _near_gland(lps), np.zeros(depth_mm.shape, bool)
    tissue = anatomy.at(lps[near])
    gland[near] = tissue.depth_mm > 0
    inside = (0.45 + 0.3 * tissue.glandular) * (1 - 0.5 * tissue.urethra) * (1 - 0.3 * tissue.tumour)
    echo[near] += (inside - echo[near]) * expit(3 * tissue.depth_mm) + 0.2 * np.exp(-((tissue.depth_mm + 1) ** 2))
    _paint(echo, expit(2 * (3 - depth_mm)), 0.95)  # rectal wall

    scatter = ndimage.gaussian_filter(rng.normal(size=(2, *echo.shape)), (0, 0.8, 0.5, 0.8))
    speckle = np.sqrt(np.hypot(*scatter))
    in_fan = (depth_mm > 0) & (depth_mm < _FAN_DEPTH_MM) & (angle_deg < _FAN_HALF_ANGLE_DEG)
    picture = 190 * echo * speckle / speckle.mean() * np.exp(-depth_mm / 70) * in_fan
    return np.clip(picture, 0, 255).astype(np.uint8), gland
