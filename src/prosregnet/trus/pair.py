"""An MR and an ultrasound, prepared once for any number of poses."""

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation
from torch import Tensor

from prosregnet.geometry.affine import Array, affine_from, apply_affine
from prosregnet.io.volumes.volume import Volume
from prosregnet.networks.trus.gland_fields import CUBE_SPACING_MM, CUBE_VOXELS, centred_points_mm, typical_gland_mm
from prosregnet.networks.trus.pose_regressor import BALL_DISTANCE
from prosregnet.trus.contour import radius_mm
from prosregnet.trus.descent import REGRESSION_SHARE, descend, patch_points_lps
from prosregnet.trus.networks import Networks
from prosregnet.trus.pose import QUARTER_TURNS, middle_of, nearest_quarter_turn, pose_through, sphere_points
from prosregnet.trus.reading import Reading, check_reversal, field_points_lps, find_gland, read_view
from prosregnet.trus.resolution import WORKING_SPACING_MM, prepare_scan
from prosregnet.trus.sampling import Sampler, as_tensor, carry_points
from prosregnet.trus.scans import Scans, check_scans

_FIELD_THRESHOLD = 0.04
_REGION_MARGIN_MM = 8.0


class ScanPair:
    """`surface_mr` is where errors are measured: the MR gland's contour, or a sphere about the gland that was found."""

    def __init__(self, scans: Scans, networks: Networks) -> None:
        self.networks, self.device = networks, networks.device
        self.trus_spacing_mm = scans.trus.grid.spacing_mm
        self.mr_gland, self.trus_gland = check_scans(scans)
        self.mr, self.trus = prepare_scan(scans.mr), prepare_scan(scans.trus)
        self.sample_mr, self.sample_trus = Sampler(self.mr.volume, self.device), Sampler(self.trus.volume, self.device)
        self.field = _field_of_view(self.trus.volume)
        self.fan_span_mm = float(np.ptp(np.argwhere(self.field.array), axis=0).max()) * WORKING_SPACING_MM
        self.sample_field = Sampler(self.field, self.device)

        mr_grid, typical = self.mr.volume.grid, typical_gland_mm().to(self.device)
        if self.mr_gland:
            self.centre_mr, self.surface_mr = self.mr_gland.centre_lps, self.mr_gland.surface_lps
            view = affine_from(mr_grid.direction, self.centre_mr)
            self.mr_reading = read_view([networks.mr], self.sample_mr, view, typical)
        else:
            self.mr_reading = self._find_mr_gland(typical)
            self.centre_mr = self.mr_reading.centre_lps
            self.surface_mr = sphere_points(self.centre_mr)
        self.gland_to_mr = affine_from(mr_grid.direction, self.centre_mr)
        self.sample_mr_distance = Sampler((self.mr_gland or self.mr_reading).distance_mm, self.device)
        self._expected_mm = self.sample_mr_distance(
            as_tensor(field_points_lps(self.gland_to_mr), self.device), "border"
        )
        shells = [self.centre_mr + share * (self.surface_mr - self.centre_mr) for share in (0.55, 0.8, 0.95)]
        self._interior_mr = as_tensor(np.concatenate(shells), self.device)  # three shells of equal volume
        self._readings: dict[int, Reading] = {}
        self._regressed: dict[bytes, tuple[Array, Rotation]] = {}

    def trus_reading(self, pose: Array | None = None) -> Reading:
        """The ultrasound as it is stored, or turned as `pose` turns it if it then looks more upright."""
        turn = 0 if pose is None else self.quarter_turn(pose)
        return max(self._read_turned(0), self._read_turned(turn), key=lambda reading: reading.upright)

    def quarter_turn(self, pose: Array) -> int:
        """Which of the `QUARTER_TURNS` the pose puts between the two scans' axes."""
        return nearest_quarter_turn(self.trus.volume.grid.direction.T @ (pose @ self.gland_to_mr)[:3, :3])

    def centred_pose(self) -> Array:
        """The two glands' centres together, and the scans' axes parallel. Their coordinates are unrelated."""
        rotation = self.trus.volume.grid.direction @ self.mr.volume.grid.direction.T
        return pose_through(rotation, self.centre_mr, (self.trus_gland or self.trus_reading()).centre_lps)

    def overlap(self, poses: Array) -> Array:
        """The share of the MR gland that each pose puts within the ultrasound's fan."""
        return self.sample_field(carry_points(poses, self._interior_mr)).mean(dim=-1).cpu().numpy()

    def region_mr(self) -> Tensor:
        """Points 3 mm apart in and near the gland, where the classical metrics compare the scans."""
        cube = apply_affine(self.gland_to_mr, centred_points_mm(CUBE_VOXELS, CUBE_SPACING_MM).numpy())
        points = as_tensor(cube.reshape(-1, 3), self.device)
        return points[self.sample_mr_distance(points, "border") < _REGION_MARGIN_MM]

    def regressed_pose(self, view_to_lps: Array) -> tuple[Array, Rotation]:
        """Where the pose regressor puts the gland's centre in the ultrasound, and its turn from the view's axes."""
        key = view_to_lps.tobytes()  # every live estimate asks again
        if key not in self._regressed:
            radius = radius_mm((self.mr_gland or self.mr_reading).volume_ml)
            points_mr = as_tensor(patch_points_lps(self.gland_to_mr, radius), self.device)
            gland = self.sample_mr_distance(points_mr, "border") / radius
            self._regressed[key] = descend(self.networks.trus_pose, self.sample_trus, view_to_lps, radius, gland)
        return self._regressed[key]

    def _find_mr_gland(self, typical_mm: Tensor) -> Reading:
        grid = self.mr.volume.grid
        reading = find_gland(
            [self.networks.mr], self.sample_mr, affine_from(grid.direction, middle_of(grid)), typical_mm
        )
        view, ball = affine_from(grid.direction, reading.centre_lps), BALL_DISTANCE.to(self.device)
        regressed_lps, _ = descend(self.networks.mr_pose, self.sample_mr, view, radius_mm(reading.volume_ml), ball)
        return reading.centred_at(reading.centre_lps + REGRESSION_SHARE * (regressed_lps - reading.centre_lps))

    def _read_turned(self, turn: int) -> Reading:
        if turn not in self._readings:
            grid = self.field.grid
            middle = apply_affine(grid.index_to_lps, ndimage.center_of_mass(self.field.array)[::-1])
            view = affine_from(
                grid.direction @ QUARTER_TURNS[turn], self.trus_gland.centre_lps if self.trus_gland else middle
            )
            look = read_view if self.trus_gland else find_gland
            reading = look(self.networks.trus, self.sample_trus, view, self._expected_mm)
            self._readings[turn] = check_reversal(
                self.networks.reversal, self.sample_trus, view[:3, :3], reading, self.device
            )
        return self._readings[turn]


def _field_of_view(trus: Volume) -> Volume:
    """The scanned fan. Taking each slice's convex hull keeps shadows and the bladder within it."""
    field = (trus.array > _FIELD_THRESHOLD).astype(np.uint8)
    for plane in field:
        if plane.any():
            cv2.fillConvexPoly(plane, cv2.convexHull(cv2.findNonZero(plane)), (1,))
    return Volume(field, trus.grid)
