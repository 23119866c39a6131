"""An MR and an ultrasound, prepared once for any number of poses."""

from copy import copy
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Self

import cv2
import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from prosregnet.errors import InputError
from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.geometry.transform import Transform
from prosregnet.gland.checks import check_mask
from prosregnet.gland.finding import FoundGland, find_gland
from prosregnet.io.volumes.volume import Volume, resample
from prosregnet.networks.trus.gland_fields import CUBE_SPACING_MM, CUBE_VOXELS, centred_points_mm, typical_gland_mm
from prosregnet.networks.trus.pose_regressor import BALL_DISTANCE
from prosregnet.networks.trus.tre_regressor import PAIR_SPACING_MM, PAIR_VOXELS
from prosregnet.results.reasons import Reason
from prosregnet.trus.belief import Belief, Gland
from prosregnet.trus.calibration import ByContour, Calibration
from prosregnet.trus.finding.descent import descend, patch_points_lps, regress_sizes
from prosregnet.trus.finding.sighting import GlandSighting, check_reversal, field_points_lps, look_for_gland, read_view
from prosregnet.trus.finding.votes import Votes, belief_from, overlay_step, unease
from prosregnet.trus.networks import Networks
from prosregnet.trus.pose import QUARTER_TURNS, middle_of, nearest_quarter_turn, pose_through, sphere_points
from prosregnet.trus.scans import Scans, check_scans
from prosregnet.trus.working.contour import contour_of, log_sizes, mask_within, nudged, radius_mm
from prosregnet.trus.working.resolution import WORKING_SPACING_MM, prepare_scan
from prosregnet.trus.working.sampling import Sampler, as_tensor, carry_points

_FIELD_THRESHOLD = 0.04
_REGION_MARGIN_MM = 8.0
_SHARP_BELOW_MM = 3.0
# How far the MR U-Net's centre is moved towards the pose regressor's.
_MR_REGRESSION_SHARE = 0.75


class ScanPair:
    """`mr_gland` and `trus_gland` are the contours, where there are any. A `turn` indexes `QUARTER_TURNS`."""

    def __init__(self, scans: Scans, networks: Networks) -> None:
        self.scans, self.networks, self.device = scans, networks, networks.device
        self.mr_gland, self.trus_gland = check_scans(scans)
        self.mr, self.trus = (prepare_scan(scan, networks.calibration.blur_mm) for scan in (scans.mr, scans.trus))
        self.sample_mr, self.sample_trus = Sampler(self.mr.volume, self.device), Sampler(self.trus.volume, self.device)
        self.field = _field_of_view(self.trus.volume)
        self.sample_field = Sampler(self.field, self.device)
        self.mr_mask = scans.mr_gland
        self.sharp_mask_doubts: list[Reason] | None = None
        if found := _sure_gland(scans.mr, str(self.device)) if self.mr.own_blur_mm < _SHARP_BELOW_MM else None:
            self.mr_mask = self.mr_mask or Volume(found.gland, found.grid)
            self.mr_gland = self.mr_gland or contour_of(self.mr_mask)
            self.sharp_mask_doubts = check_mask(resample(self.mr_mask, found.grid, nearest=True) > 0, found)
        self._typical_mm = typical_gland_mm().to(self.device)

        self.mr_sighting, self.gland = self._find_mr_gland()
        self.centre_mr, self.surface_mr = self.gland.to_mr[:3, 3], self.gland.error_points_mr
        self.sample_mr_distance = Sampler((self.mr_gland or self.mr_sighting).distance_mm, self.device)
        self._expected_mm = self.sample_mr_distance(field_points_lps(self.gland.to_mr), "border")
        shells = [self.centre_mr + share * (self.surface_mr - self.centre_mr) for share in (0.55, 0.8, 0.95)]
        self._interior_mr = self._tensor(np.concatenate(shells))  # three shells of equal volume
        self._read_afresh(networks.calibration)

    def with_trus_gland(self, mask: Volume | None) -> Self:
        """Far quicker than preparing both scans again."""
        pair = copy(self)
        pair.scans = replace(self.scans, trus_gland=mask)
        pair.trus_gland = check_scans(replace(pair.scans, mr_gland=None))[1]
        pair._read_afresh(self.calibration)
        return pair

    def calibrate(self, calibration: Calibration) -> None:
        """Weigh what the networks have read in another way, without running them again."""
        self.calibration = calibration
        self._beliefs: dict[int, Belief] = {}

    @property
    def by_contour(self) -> ByContour:
        return self.calibration.with_contour if self.trus_gland else self.calibration.from_image

    def quarter_turn(self, pose: Transform) -> int:
        """The turn that the pose puts between the two scans' axes."""
        return nearest_quarter_turn(self.trus.volume.grid.direction.T @ (pose.affine @ self.gland.to_mr)[:3, :3])

    def upright_turn(self, pose: Transform | None = None) -> int:
        """No turn, or the pose's if the ultrasound then looks more upright."""
        return max(0, self.quarter_turn(pose) if pose else 0, key=lambda turn: self.sighting(turn).upright)

    def belief(self, turn: int = 0) -> Belief:
        """From the two scans and their contours."""
        if turn not in self._beliefs:
            belief = belief_from(self.votes(turn), self.gland, self.calibration)
            if share := self.calibration.votes.overlay:
                belief = belief.stepped(share * overlay_step(belief, self.overlay_errors_mm))
            if self.trus_gland:
                belief = belief.with_contour(self.trus_gland.distance_mm)
            surprise = self.by_contour.size_match.surprise(*self.gland_sizes(turn))
            unseen = 1 - self.overlap(belief.pose.affine[None]).item()
            self._beliefs[turn] = belief.widened(self.by_contour.error_scale * unease(surprise, unseen))
        return self._beliefs[turn]

    def sighting(self, turn: int = 0) -> GlandSighting:
        if turn not in self._sightings:
            grid = self.field.grid
            middle = apply_affine(grid.index_to_lps, ndimage.center_of_mass(self.field.array)[::-1])
            view = affine_from(self._axes(turn), self.trus_gland.centre_lps if self.trus_gland else middle)
            look = read_view if self.trus_gland else look_for_gland
            sighting = look(self.networks.trus, self.sample_trus, view, self._expected_mm)
            self._sightings[turn] = check_reversal(self.networks.reversal, self.sample_trus, view[:3, :3], sighting)
        return self._sightings[turn]

    def votes(self, turn: int = 0) -> Votes:
        if turn not in self._votes:
            sighting, axes, radius = self.sighting(turn), self._axes(turn), self.gland.radius_mm
            gland = self.sample_mr_distance(patch_points_lps(self.gland.to_mr, radius), "border") / radius
            view = affine_from(axes, sighting.outline_centre_lps)
            centre_lps, regressed = descend(self.networks.trus_pose, self.sample_trus, view, radius, gland)
            voxels_lps, outlines_lps = np.moveaxis(sighting.network_centres_lps, 1, 0)
            gaps_mm = np.linalg.norm([voxels_lps - outlines_lps, centre_lps - outlines_lps], axis=-1)
            self._votes[turn] = Votes(
                axes,
                centres_mm=axes.T @ np.column_stack([sighting.centre_lps, sighting.outline_centre_lps, centre_lps]),
                turns_deg=np.column_stack([sighting.turn_deg, regressed.as_rotvec(degrees=True)]),
                discord_mm=np.array([sighting.mirror_gap_mm, *np.sqrt(np.mean(gaps_mm**2, axis=1))]),
                upright=min(sighting.upright, self.mr_sighting.upright),
            )
        return self._votes[turn]

    def trus_distance(self, turn: int = 0) -> Volume:
        """To the given contour, or else to the one found. That says more of the gland's shape than of its place."""
        centre_lps = self.belief(turn).pose.fixed_to_moving(self.centre_mr)
        return (self.trus_gland or self.sighting(turn).centred_at(centre_lps)).distance_mm

    def nudged_mask(self, capsule_lps: Array, turn: int = 0) -> Volume:
        """The ultrasound's contour, drawn to these points on its capsule."""
        contour = self.trus_gland or contour_of(self.trus_mask(turn))
        if contour is None:
            raise InputError("No gland was found on the ultrasound. Draw it instead.")
        return nudged(contour, capsule_lps, self.scans.trus.grid)

    def trus_mask(self, turn: int = 0) -> Volume:
        return self.scans.trus_gland or mask_within(self.trus_distance(turn), self.scans.trus.grid)

    def gland_sizes(self, turn: int = 0) -> tuple[Array, Array]:
        """The `log_sizes` on the MR, and on the ultrasound as read without a look at the MR's gland."""
        if turn not in self._sizes:
            axes = self._axes(turn)
            if contour := self.trus_gland:
                reorder = np.abs(axes.T @ contour.distance_mm.grid.direction).argmax(axis=1)
                on_trus = log_sizes(contour.distance_mm)[reorder]
            else:
                view = affine_from(axes, axes @ self.votes(turn).centres_mm[:, 1:].mean(axis=1))
                usual = self.networks.calibration.from_image.size_match.usual_sizes
                on_trus = regress_sizes(self.networks.trus_size, self.sample_trus, view, usual)
            self._sizes[turn] = np.array([log_sizes((self.mr_gland or self.mr_sighting).distance_mm), on_trus])
        return self._sizes[turn][0], self._sizes[turn][1]

    @cached_property
    def fan_mm(self) -> Array:
        """The fan's extent along each axis of the working grid."""
        return np.asarray(np.ptp(np.argwhere(self.field.array), axis=0)[::-1] * WORKING_SPACING_MM)

    def centred_pose(self, turn: int = 0) -> Transform:
        """The two glands' centres together, and the scans' axes parallel. Their coordinates are unrelated."""
        rotation = self._axes(turn) @ self.mr.volume.grid.direction.T
        return Transform(pose_through(rotation, self.centre_mr, (self.trus_gland or self.sighting(turn)).centre_lps))

    def overlap(self, poses: Array | Tensor) -> Tensor:
        """The share of the MR gland that each pose puts within the ultrasound's fan."""
        return self.sample_field(carry_points(poses, self._interior_mr)).mean(dim=-1)

    @torch.inference_mode()
    def overlay_errors_mm(self, poses: Array | Tensor) -> Tensor:
        """The metric of Haskins et al. 2019: one pass of a two-channel network for every pose."""
        points_mr, mr = self._overlay_cube
        trus = self.sample_trus(carry_points(poses, points_mr))
        cubes = torch.stack([mr.expand_as(trus), trus], dim=1).unflatten(-1, (PAIR_VOXELS,) * 3)
        errors_mm: Tensor = self.networks.regressor(cubes)
        return errors_mm

    def region_mr(self) -> Tensor:
        """Points 3 mm apart in and near the gland, where the classical metrics compare the scans."""
        points = self._cube_mr(CUBE_VOXELS, CUBE_SPACING_MM)
        return points[self.sample_mr_distance(points, "border") < _REGION_MARGIN_MM]

    @cached_property
    def _overlay_cube(self) -> tuple[Tensor, Tensor]:
        points = self._cube_mr(PAIR_VOXELS, PAIR_SPACING_MM)
        return points, self.sample_mr(points)

    def _read_afresh(self, calibration: Calibration) -> None:
        self._sightings: dict[int, GlandSighting] = {}
        self._votes: dict[int, Votes] = {}
        self._sizes: dict[int, Array] = {}
        self.calibrate(calibration)

    def _cube_mr(self, voxels: int, spacing_mm: float) -> Tensor:
        return self._tensor(apply_affine(self.gland.to_mr, centred_points_mm(voxels, spacing_mm).numpy())).reshape(
            -1, 3
        )

    def _tensor(self, values: Array) -> Tensor:
        return as_tensor(values, self.device)

    def _axes(self, turn: int) -> Array:
        return np.asarray(self.field.grid.direction @ QUARTER_TURNS[turn])

    def _find_mr_gland(self) -> tuple[GlandSighting, Gland]:
        grid, networks = self.mr.volume.grid, [self.networks.mr]
        if contour := self.mr_gland:
            to_mr = affine_from(grid.direction, contour.centre_lps)
            gland = Gland(to_mr, radius_mm(contour.volume_ml), contour.surface_lps, contour.surface_lps)
            return read_view(networks, self.sample_mr, to_mr, self._typical_mm), gland
        seen = look_for_gland(networks, self.sample_mr, affine_from(grid.direction, middle_of(grid)), self._typical_mm)
        view, radius = affine_from(grid.direction, seen.centre_lps), radius_mm(seen.volume_ml)
        regressed_lps, _ = descend(self.networks.mr_pose, self.sample_mr, view, radius, BALL_DISTANCE.to(self.device))
        seen = seen.centred_at(seen.centre_lps + _MR_REGRESSION_SHARE * (regressed_lps - seen.centre_lps))
        self.mr_mask, sphere = mask_within(seen.distance_mm, self.scans.mr.grid), sphere_points(seen.centre_lps)
        rough = contour_of(self.mr_mask)
        to_mr = affine_from(grid.direction, seen.centre_lps)
        return seen, Gland(to_mr, radius, rough.surface_lps if rough else sphere, sphere)


@lru_cache(maxsize=1)
def _sure_gland(mr: Volume, device: str) -> FoundGland | None:
    """The shared finder knows clinical T2s best. Where it is in doubt, this job's own network reads the MR."""
    found = find_gland(mr, device)
    return None if found.reasons else found


def _field_of_view(trus: Volume) -> Volume:
    """The scanned fan. Taking each slice's convex hull keeps shadows and the bladder within it."""
    field = (trus.array > _FIELD_THRESHOLD).astype(np.uint8)
    for plane in field:
        if plane.any():
            cv2.fillConvexPoly(plane, cv2.convexHull(cv2.findNonZero(plane)), (1,))
    return Volume(field, trus.grid)
