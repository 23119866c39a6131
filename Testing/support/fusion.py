"""The fusion phantom, drawn once for all tests. Do not change its files."""

import atexit
import shutil
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

from prosregnet.geometry.affine import affine_from
from prosregnet.geometry.grid import VolumeGrid
from prosregnet.io.tables.landmark_pairs import read_landmark_pairs
from prosregnet.io.volumes.volume import Volume, read_volume
from prosregnet.phantoms.fusion import write_fusion_phantom
from prosregnet.trus.networks import load_networks
from prosregnet.trus.pair import ScanPair
from prosregnet.trus.pose import PointPairs, surface_error_mm
from prosregnet.trus.scans import Scans
from prosregnet.trus.working.contour import contour_of


@cache
def fusion_phantom():
    folder = mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return write_fusion_phantom(Path(folder), seed=1)


@cache
def phantom_scans():
    phantom = fusion_phantom()
    return Scans(read_volume(phantom.mr), read_volume(phantom.trus), read_volume(phantom.mr_gland))


@cache
def phantom_surface():
    return contour_of(phantom_scans().mr_gland).surface_lps


def true_error_mm(pose):
    return float(surface_error_mm(pose.affine, fusion_phantom().mr_to_trus, phantom_surface()))


@cache
def phantom_pair():
    return ScanPair(phantom_scans(), load_networks())


@cache
def phantom_landmarks():
    return PointPairs(*read_landmark_pairs(fusion_phantom().landmarks))


def with_header(volume, linear, offset=0.0):
    """The same voxels, said to lie elsewhere."""
    return Volume(volume.array, VolumeGrid(volume.grid.size, affine_from(linear, offset) @ volume.grid.index_to_lps))
