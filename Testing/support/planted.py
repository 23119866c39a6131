"""Levels for results with planted lesions."""

from scipy.spatial.transform import Rotation

from prosregnet.geometry.affine import affine_from
from prosregnet.geometry.levels import Level
from prosregnet.geometry.planes import SlicePlane

AXES = Rotation.from_euler("xy", [15, 8], degrees=True).as_matrix()


def slanted_levels(heights_mm=(-9, -4.5, 0, 4.5, 13.5), block_mm=4.5):
    """Each plane has an origin of its own. By default the block at +9 mm has no slide."""
    return [Level(SlicePlane(affine_from(AXES, AXES @ [h, -30, h])), block_mm) for h in heights_mm]
