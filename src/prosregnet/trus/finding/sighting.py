"""Finding the gland in one scan with the gland field networks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial.transform import Rotation
from scipy.special import expit
from torch import Tensor, nn

from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.volumes.volume import Volume
from prosregnet.networks.trus.gland_fields import (
    CUBE_SPACING_MM,
    CUBE_VOXELS,
    FIELD_SPACING_MM,
    FIELD_VOXELS,
    centred_points_mm,
)
from prosregnet.networks.trus.reversal import reversed_copies
from prosregnet.trus.pose import sphere_points, surface_error_mm
from prosregnet.trus.working.contour import inside_shares
from prosregnet.trus.working.sampling import Sampler

MIN_UPRIGHT = 0.6
_FIELD_POINTS_MM = centred_points_mm(FIELD_VOXELS, FIELD_SPACING_MM).numpy().reshape(-1, 3).astype(float)
_CUBE_POINTS_MM = centred_points_mm(CUBE_VOXELS, CUBE_SPACING_MM).numpy()
_CENTRED_MM = 5.0
_MAX_LOOKS = 5
_REVERSAL_LOGIT = 2.0  # scans are far more often the right way round, so an undecided network raises no doubt


@dataclass(frozen=True)
class GlandSighting:
    """The gland as the networks see it in one scan."""

    gland_to_lps: Array
    """From millimetres about the MR gland's centre, along the MR's axes, to this scan."""
    distance_mm: Volume
    upright: float
    """The probability that the scan is of the expected kind, and the right way up."""
    spread_mm: float
    """How far the passes' poses lie from their consensus."""
    mirror_gap_mm: float
    """Half the distance between a network's poses for the scan and for its mirror image."""
    network_centres_lps: Array
    """Each network's own two centres, by its voxels' vote and by its outline, shaped (networks, 2, 3)."""
    end_for_end: bool = False
    """Whether it would be upright, were apex and base not swapped."""

    @property
    def centre_lps(self) -> Array:
        return self.gland_to_lps[:3, 3]

    @property
    def turn_deg(self) -> Array:
        """From the view's axes, as a rotation vector."""
        turn = self.distance_mm.grid.direction.T @ self.gland_to_lps[:3, :3]
        return np.asarray(Rotation.from_matrix(turn).as_rotvec(degrees=True))

    @property
    def volume_ml(self) -> float:
        return float(inside_shares(self.distance_mm).sum()) * FIELD_SPACING_MM**3 / 1000

    @property
    def outline_centre_lps(self) -> Array:
        """The centre of the surface that was read, which errs differently from the voxels' vote."""
        index = ndimage.center_of_mass(inside_shares(self.distance_mm) + 1e-9)[::-1]
        return apply_affine(self.distance_mm.grid.index_to_lps, index)

    def centred_at(self, centre_lps: Array) -> "GlandSighting":
        """The same shape, with the vote and the surface both about this point."""
        grid = self.distance_mm.grid
        shifted = VolumeGrid(
            grid.size, affine_from(np.eye(3), centre_lps - self.outline_centre_lps) @ grid.index_to_lps
        )
        gland_to_lps = affine_from(self.gland_to_lps[:3, :3], centre_lps)
        return replace(self, gland_to_lps=gland_to_lps, distance_mm=Volume(self.distance_mm.array, shifted))


def field_points_lps(view_to_lps: Array) -> Array:
    return apply_affine(view_to_lps, _FIELD_POINTS_MM).reshape(FIELD_VOXELS, FIELD_VOXELS, FIELD_VOXELS, 3)


def look_for_gland(
    networks: Sequence[nn.Module], scan: Sampler, view_to_lps: Array, expected_mm: Tensor
) -> GlandSighting:
    """Read the scan, moving the view until the gland is near its centre."""
    for _ in range(_MAX_LOOKS):
        sighting = read_view(networks, scan, view_to_lps, expected_mm)
        if np.linalg.norm(sighting.centre_lps - view_to_lps[:3, 3]) < _CENTRED_MM:
            break
        view_to_lps = affine_from(view_to_lps[:3, :3], sighting.centre_lps)
    return sighting


@torch.inference_mode()
def read_view(networks: Sequence[nn.Module], scan: Sampler, view_to_lps: Array, expected_mm: Tensor) -> GlandSighting:
    """The consensus of two passes through each network, one of them mirrored left to right."""
    cube = scan(apply_affine(view_to_lps, _CUBE_POINTS_MM))
    cubes, expected = torch.stack([cube, cube.flip(2)]), torch.stack([expected_mm, expected_mm.flip(2)])
    fields = zip(*(network(cubes, expected) for network in networks), strict=True)
    distances, positions, logits = (torch.cat(each).cpu().numpy() for each in fields)
    distances[1::2], positions[1::2] = distances[1::2, :, :, ::-1], positions[1::2, :, :, ::-1] * [-1, 1, 1]
    distance_mm = np.mean(distances, axis=0)
    consensus = _fit_pose(np.mean(positions, axis=0), distance_mm)
    passes = np.array([_fit_pose(position, distance_mm) for position in positions])
    sphere = sphere_points(np.zeros(3))
    field_to_view = affine_from(FIELD_SPACING_MM * np.eye(3), _FIELD_POINTS_MM[0])
    shares = np.clip(0.5 - (distances[::2] + distances[1::2]) / 2 / FIELD_SPACING_MM, 1e-9, 1).reshape(
        len(networks), -1
    )
    centres = [(passes[::2] + passes[1::2])[:, :3, 3] / 2, shares @ _FIELD_POINTS_MM / shares.sum(axis=1)[:, None]]
    return GlandSighting(
        network_centres_lps=apply_affine(view_to_lps, np.stack(centres, axis=1)),
        gland_to_lps=view_to_lps @ consensus,
        distance_mm=Volume(distance_mm, VolumeGrid((FIELD_VOXELS,) * 3, view_to_lps @ field_to_view)),
        upright=float(expit(np.mean(logits))),
        spread_mm=float(surface_error_mm(passes, consensus, sphere).mean()),
        mirror_gap_mm=float(surface_error_mm(passes[::2], passes[1::2], sphere).mean() / 2),
    )


@torch.inference_mode()
def check_reversal(network: nn.Module, scan: Sampler, axes: Array, sighting: GlandSighting) -> GlandSighting:
    """Lower `upright` if the ultrasound looks better with apex and base, or front and back, swapped."""
    points_lps = apply_affine(affine_from(axes, sighting.centre_lps), _CUBE_POINTS_MM)
    copies, swapped = reversed_copies(scan(points_lps))
    logits = (network(copies) * (1 - 2 * swapped)).mean(dim=0).cpu().numpy()
    ends, faces = expit(_REVERSAL_LOGIT - logits).tolist()
    otherwise = min(sighting.upright, faces)
    return replace(sighting, upright=min(otherwise, ends), end_for_end=ends < MIN_UPRIGHT <= otherwise)


def _fit_pose(position_mm: Array, distance_mm: Array) -> Array:
    """The rigid motion from gland to view that the voxels in and near the gland vote for."""
    weights = expit((3 - distance_mm.ravel().astype(float)) / 2) + 1e-9
    weights /= weights.sum()
    votes = position_mm.reshape(-1, 3)
    in_view, in_gland = weights @ _FIELD_POINTS_MM, weights @ votes
    rotation = Rotation.align_vectors(_FIELD_POINTS_MM - in_view, votes - in_gland, weights)[0].as_matrix()
    return affine_from(rotation, in_view - rotation @ in_gland)
